(** A sum of weighted losses of linear scores, plus a penalty. Both multi-task models are this. *)

From Reference.checker Require Export Losses Penalties.

(** A weight times a loss of one row's scores in some columns of W. *)
Record term := { row : nat; column : nat -> nat; weight : num; loss_is : loss }.
Definition span t := arity (loss_is t).

(** Σ s (y + β)² is least at the mean. *)
Lemma about_the_mean {A} (l : list A) (s y : A -> R) beta : (forall a, In a l -> 0 < s a) ->
  \sum_(a in l) s a * y a ^ 2 - (\sum_(a in l) s a * y a) ^ 2 / total l s <= \sum_(a in l) s a * (y a + beta) ^ 2.
Proof.
  intros H. destruct l as [|a l]; [simpl; lra|]. assert (P : 0 < total (a :: l) s).
  { apply Rplus_lt_le_0_compat; [|apply total_nonneg; intros; left]; auto with datatypes. }
  revert P. generalize (a :: l). clear. intros l P. pose proof (young_real (\sum_(a in l) s a * y a) (- beta / 2) _ P) as Y.
  replace (\sum_(a in l) s a * (y a + beta) ^ 2)
    with (\sum_(a in l) s a * y a ^ 2 + 2 * beta * (\sum_(a in l) s a * y a) + beta ^ 2 * total l s)
    by (clear; induction l; cbn [total]; lra).
  unfold Rdiv in *. rewrite Rinv_mult in Y. lra.
Qed.

Section Linear.
  Context {prec : precision} (p : json) (rows : nat -> spvec) (g : regulariser).
  Context (terms : list term) (intercept squared : bool).
  Notation n := (rows_in p).
  Notation d := (features g).
  Notation m := (groups g * outputs g)%nat.

  Definition valid_term t :=
    (row t <? n)%nat && all (span t) (fun k => column t k <? m)%nat && (zero <? weight t)%num && valid_loss (loss_is t).

  Definition linear_objective point : result interval :=
    keys point ("W"%string :: provided intercept ["intercept"%string])
         (if shared g then ["basis"; "v"; "tangent"] else ["basis"; "polar"])%string ;;
    W <- read_transposed d m point.["W"] ;;
    (if intercept then a_list_of m point.["intercept"] ;; every point.["intercept"] an_entry else pass) ;;
    let b c := if intercept then entry_of (item point.["intercept"] c) else zero in
    let scored := map (fun t => (t, table (span t) (fun k =>
      let c := column t k in sdot (rows (row t)) (fun j => W j c) + b c)%num)) terms in
    cost <- penalty_at g W point ;;
    expect (forallb (fun tz => match loss_is (fst tz) with Poisson _ => snd tz O <=? of_Z 100000 | _ => true end%num) scored) "size" ;;
    Done (itotal scored (fun tz => exact (weight (fst tz)) * loss_at (loss_is (fst tz)) (snd tz)) + cost)%I.

  (** For each row of X, minus the sum of its terms' rows of G, in the columns of W. *)
  Definition by_rows_of_X (duals : list (term * (nat -> num))) : nat -> spvec :=
    let of_row := group (map (fun tG => (row (fst tG), tG)) duals) in
    table n (fun i => merged (of_row i) (fun tG =>
      merged (seq 0 (span (fst tG))) (fun k => [(column (fst tG) k, - snd tG k)%num]))).
  Definition per_unit (tG : term * (nat -> num)) k := (snd tG k / weight (fst tG))%num.

  (** s loss(z) >= ⟨G, z⟩ - s conjugate(G / s), and over all terms the ⟨G, z⟩ add up to -⟨N, W⟩. *)
  Definition linear_dual dual : result interval :=
    keys dual ["G"%string] (dual_keys g) ;; a_list_of (length terms) dual.["G"] ;;
    let listed := combine terms (items dual.["G"]) in
    each_of listed (fun tG => a_list_of (span (fst tG)) (snd tG) ;; every (snd tG) an_entry) ;;
    let duals := map (fun tG => (fst tG, table (span (fst tG)) (fun k => entry_of (item (snd tG) k)))) listed in
    each_of duals (fun tG => in_domain (loss_is (fst tG)) (per_unit tG)) ;;
    let A := by_rows_of_X duals in
    require (negb intercept || let sums := coefficient (merged (seq 0 n) A) in all m (fun c => is_zero (sums c))) "balance" ;;
    let columns := transpose n rows in
    cost <- conjugate g (table d (fun j => table m (coefficient (product (columns j) A)))) dual ;;
    Done (- itotal duals (fun tG => exact (weight (fst tG)) * conjugate_at (loss_is (fst tG)) (per_unit tG)) - cost)%I.

  (** Gershgorin's floor under one task's Σ s x xᵀ, about the mean if b is free, less AᵀA. *)
  Definition curvature (own : list term) factor : num :=
    let A := table2 d (count factor) (fun j r => entry_of (item (item factor r) j)) in
    let xs := map (fun t => (weight t, table d (coefficient (rows (row t))))) own in
    let sums := table d (fun j => if intercept then ntotal xs (fun sx => fst sx * snd sx j)%num else zero) in
    let mass := ntotal xs fst in
    floor_of d (table2 d d (fun j k =>
      ntotal xs (fun sx => fst sx * (snd sx j * snd sx k)) - sums j * sums k / mass - ndot (count factor) (A j) (A k))%num).

  Definition linear_modulus witness : result num :=
    keys witness ["point"; "dual"]%string (provided squared ["factors"%string]) ;;
    let factors := witness.["factors"] in
    if present factors then
      a_list_of m factors ;; every factors (fun A => a_dense (count A) d A) ;;
      affordable (Z.of_nat d * Z.of_nat d * Z.of_nat (loop m (fun c s => s + count (item factors c) + 200)%nat (length terms))) ;;
      let own := group (map (fun t => (column t O, t)) (filter (fun t => is_squared (loss_is t)) terms)) in
      Done (penalty_modulus g + max zero (least m (fun c => curvature (own c) (item factors c))))%num
    else Done (penalty_modulus g).

  Definition linear_model : result model :=
    small d m ;;
    affordable (fold_left (fun steps t => steps + Z.of_nat (span t) * (Z.of_nat (length (rows (row t))) + 1000))%Z terms 0%Z) ;;
    expect (valid_regulariser g && forallb valid_term terms) "sign" ;;
    Done {| offset := zero; lower_bound := fun _ => linear_dual; objective_at := linear_objective;
            modulus := linear_modulus; candidate_dual := fun _ => Done no_dual_point |}.

  (** * Soundness *)

  Notation x := (X (data_of p)).
  Definition score (W : matrix) (b : vector) i c := times d (x i) W c + (if intercept then b c else 0).
  Definition term_cost W b t := weight t * loss_value (loss_is t) (fun k => score W b (row t) (column t k)).
  Definition linear W b v := total terms (term_cost W b) + penalty g W v.

  Section Valid.
    Hypothesis Hrows : forall i, represents (rows i) d (x i).
    Hypothesis (Hg : valid_regulariser g = true) (Hterms : forallb valid_term terms = true).

    Lemma term_valid t : In t terms ->
      (row t < n)%nat /\ (forall k, (k < span t)%nat -> (column t k < m)%nat) /\ 0 < weight t /\ valid_loss (loss_is t) = true.
    Proof.
      intros H%(proj1 (forallb_forall _ _) Hterms). unfold valid_term in H. facts. repeat split; auto.
      intros k Hk. apply Nat.ltb_lt. revert k Hk. now apply all_true.
    Qed.

    Lemma linear_nonneg W b v : 0 <= linear W b v.
    Proof.
      apply Rplus_le_le_0_compat; [|now apply penalty_nonneg]. apply total_nonneg. intros t (_ & _ & ? & ?)%term_valid.
      apply Rmult_le_pos; [lra|now apply loss_nonneg].
    Qed.

    Lemma linear_objective_done point I : linear_objective point = Done I ->
      let W := transposed point.["W"] in let b c := entry (item point.["intercept"] c) in
      in_box g W /\ (exists v, linear W b v ∈ I) /\ exists s, s ∈ I /\ forall v, s <= linear W b v.
    Proof.
      unfold linear_objective. intros H. steps H. subst I. cbv zeta. rewrite <- (read_transposed_done _ _ _ _ E0).
      apply penalty_at_done in E2 as (box & (v & Iv) & s & Is & Hs); auto. split; auto.
      set (b := fun c => entry _). set (losses := itotal _ _). assert (total terms (term_cost (reals W) b) ∈ losses).
      { unfold losses. rewrite itotal_map. apply itotal_in. intros t (_ & _ & _ & V)%term_valid. cbn [fst snd].
        apply imul_in; [enclose|]. eapply inside_eq; [apply loss_at_in, V|]. f_equal. extensionality k. unfold table, score, b.
        vals. rewrite Hrows. f_equal. destruct intercept; now vals. }
      split; [exists v; unfold linear; enclose|]. exists (total terms (term_cost (reals W) b) + s). split; [enclose|].
      intros v'. specialize (Hs v'). unfold linear. lra.
    Qed.

    Lemma by_rows_of_X_pairs duals (f : matrix) : (forall tG, In tG duals -> In (fst tG) terms) ->
      \sum_(i < n) dot m (fun c => against (by_rows_of_X duals i) (unit_at c)) (f i)
      = - \sum_(tG in duals) dot (span (fst tG)) (snd tG) (fun k => f (row (fst tG)) (column (fst tG) k)).
    Proof.
      intros H. match goal with |- _ = - ?t => replace (- t) with (-1 * t) by lra end. rewrite <- total_scal.
      unfold by_rows_of_X, table. erewrite sum_ext; cycle 1.
      { intros i _. erewrite dot_ext; [apply (dot_total m duals)|intros c _|reflexivity].
        rewrite against_merged, group_by. apply total_filter. }
      cbv beta. rewrite <- total_sum. apply total_ext. intros [t G] (Hr & Hc & _)%H%term_valid. cbn [fst snd] in *.
      rewrite (sum_single n (row t)), Nat.eqb_refl; auto.
      2:{ intros i _ Hi. apply sum_zero. intros. case_if; [lia|lra]. }
      erewrite dot_ext; [|intros c _; rewrite against_merged; apply total_seq|reflexivity].
      rewrite dot_sum. unfold dot at 2. rewrite <- sum_scal. apply sum_ext. intros k Hk%Hc.
      rewrite <- (dot_unit m (f (row t)) _ Hk). unfold dot. rewrite <- !sum_scal. apply sum_ext. intros c _.
      unfold against, unit_at. cbn [total fst snd]. rewrite (Nat.eqb_sym c). vals. lra.
    Qed.

    Lemma linear_dual_done dual I : linear_dual dual = Done I ->
      exists s, s ∈ I /\ forall W b v, in_box g W -> s <= linear W b v.
    Proof.
      unfold linear_dual, a_list_of. intros H. steps H. subst I. set (duals := map _ (combine _ _)) in *.
      assert (Et : map fst duals = terms).
      { unfold duals. rewrite map_map. cbn [fst]. assert (L : length (items dual.["G"]) = length terms).
        { unfold items. rewrite map_length, seq_length. now facts. }
        revert L. generalize (items dual.["G"]). clear. induction terms; intros [|]; simpl; try easy. intros [=]. f_equal. auto. }
      clearbody duals. assert (Hin : forall tG, In tG duals -> In (fst tG) terms) by (intros; rewrite <- Et; now apply in_map).
      match goal with H : conjugate _ ?N _ = _ |- _ => apply conjugate_done in H as (s & Is & Hs); auto; set (M := N) in * end.
      exists (- (\sum_(tG in duals) weight (fst tG) * conjugate_value (loss_is (fst tG)) (per_unit tG)) - s).
      split; [enclose; apply conjugate_at_in|]. intros W b v box. specialize (Hs W v box).
      pose proof (by_rows_of_X_pairs duals (score W b) Hin) as pairs. set (A := by_rows_of_X duals) in *. clearbody A.
      replace (sum n _) with (pairing d m (reals M) W) in pairs.
      - unfold linear. rewrite <- Et, total_map.
        match type of pairs with _ = - ?a => match goal with |- - ?c - _ <= ?l + _ => enough (a - c <= l) by lra end end.
        rewrite <- total_minus. apply total_le. intros tG HtG. destruct (term_valid _ (Hin _ HtG)) as (_ & _ & Hw & V).
        match goal with H : each_of duals _ = _ |- _ => pose proof (each_of_done _ _ _ H _ HtG) as dom end.
        eapply Rle_trans; [|apply Rmult_le_compat_l; [lra|apply (fenchel _ _ _ _ V dom)]]. right.
        rewrite Rmult_minus_distr_l, <- dot_scal. f_equal. apply dot_ext; auto. intros. unfold per_unit. vals. field. lra.
      - unfold score. symmetry. erewrite sum_ext by (intros; rewrite dot_comm; apply dot_plus). rewrite sum_plus.
        rewrite <- (Rplus_0_r (pairing _ _ _ _)). f_equal.
        + erewrite sum_ext by (intros; apply dot_times). rewrite sum_swap. apply sum_ext. intros j Hj.
          rewrite (dot_ext m (reals M j) (times n (fun i => x i j) (fun i c => against (A i) (unit_at c))) (W j) (W j)); auto.
          * rewrite dot_times. apply sum_ext. intros. now rewrite dot_comm.
          * intros c _. unfold reals, M, table. rewrite val_coefficient, against_product. now apply (transpose_of n d).
        + unfold dot. rewrite sum_swap. apply sum_zero. intros c Hc. rewrite sum_scal. destruct intercept; [|lra].
          match goal with H : negb true || _ = true |- _ => apply (fun H => all_true _ _ H c Hc) in H; rename H into Z end.
          cbv beta in Z. facts. rewrite against_merged, total_seq in Z. rewrite Z. lra.
    Qed.

    Lemma curvature_below own factor (w : vector) beta : (forall t, In t own -> 0 < weight t) ->
      curvature own factor * dot d w w
      <= \sum_(t in own) weight t * (dot d (x (row t)) w + (if intercept then beta else 0)) ^ 2.
    Proof.
      intros pos. unfold curvature. cbv zeta. set (A := table2 d (count factor) _). set (D := table2 d d _).
      pose (mean j := if intercept then \sum_(t in own) weight t * x (row t) j else 0). pose (mass := \sum_(t in own) weight t).
      pose (Q j k := \sum_(t in own) weight t * (x (row t) j * x (row t) k) - mean j * mean k / mass - gram (count factor) (reals A) j k).
      assert (EQ : forall j k, (j < d)%nat -> (k < d)%nat -> reals D j k = Q j k).
      { intros j k Hj Hk. unfold reals at 1, D, Q, mean, mass, table2, table. vals. rewrite !total_map. cbn [fst snd]. f_equal. f_equal.
        - apply total_ext. intros. vals. now rewrite !Hrows, !dot_unit.
        - f_equal. destruct intercept; vals; auto. rewrite !total_map. cbn [fst snd].
          f_equal; apply total_ext; intros; vals; now rewrite Hrows, dot_unit. }
      clearbody D A. eapply Rle_trans; [apply (gershgorin_below d Q)|].
      { intros j k. unfold Q, gram. rewrite dot_comm, (Rmult_comm (mean j)). do 2 f_equal. apply total_ext. intros. lra. }
      { intros j Hj. eapply Rle_trans; [apply floor_of_le, Hj|]. right. rewrite EQ by auto. f_equal. apply sum_ext. intros. now rewrite EQ. }
      assert (form d Q w = \sum_(t in own) weight t * dot d (x (row t)) w ^ 2 - dot d mean w ^ 2 / mass
                           - form d (gram (count factor) (reals A)) w) as ->.
      { assert (square : forall c u, c * dot d u w ^ 2 = form d (fun j k => c * (u j * u k)) w).
        { intros. rewrite <- Rsqr_pow2. unfold Rsqr, dot, form. rewrite sum_mult. do 2 (rewrite <- sum_scal; apply sum_ext; intros). lra. }
        unfold Rdiv. rewrite (Rmult_comm _ (/ mass)), square. erewrite total_ext by (intros; apply square). unfold form.
        do 2 (rewrite total_sum, <- !sum_minus; apply sum_ext; intros). rewrite total_scal. unfold Q. lra. }
      rewrite form_gram. pose proof (dot_nonneg (count factor) (times d w (reals A))). unfold mean. destruct intercept.
      - eapply Rle_trans; [|apply (about_the_mean own (fun t => val (weight t)) (fun t => dot d (x (row t)) w)), pos].
        rewrite dot_total, (total_ext own (fun t => dot d _ w) (fun t => weight t * dot d (x (row t)) w)) by (intros; apply dot_scal).
        fold mass. lra.
      - replace (dot d (fun _ => 0) w) with 0 by (symmetry; apply sum_zero; intros; lra).
        rewrite (total_ext own (fun t => _ * (_ + 0) ^ 2) (fun t => weight t * dot d (x (row t)) w ^ 2)) by (intros; lra). lra.
    Qed.

    Lemma linear_modulus_done witness mu a A B b b' u v : linear_modulus witness = Done mu -> 0 <= a <= 1 ->
      linear (mix a A B) (fun c => a * b c + (1 - a) * b' c) (mix a u v)
      <= a * linear A b u + (1 - a) * linear B b' v - a * (1 - a) * (mu * squares d m (gap A B)).
    Proof.
      intros H Ha. pose proof (penalty_convex g Hg a A B u v Ha) as convex. assert (aa : 0 <= a * (1 - a)) by nra.
      pose (bend t := weight t * (if is_squared (loss_is t) then (score A b (row t) (column t O) - score B b' (row t) (column t O)) ^ 2 else 0)).
      assert (losses : total terms (term_cost (mix a A B) (fun c => a * b c + (1 - a) * b' c))
        <= a * total terms (term_cost A b) + (1 - a) * total terms (term_cost B b') - a * (1 - a) * total terms bend).
      { rewrite <- !total_scal, <- total_plus, <- total_minus. apply total_le. intros t (_ & _ & Hw%Rlt_le & V)%term_valid.
        pose proof (loss_convex _ a (fun k => score A b (row t) (column t k)) (fun k => score B b' (row t) (column t k)) V Ha) as C.
        apply (Rmult_le_compat_l _ _ _ Hw) in C. eapply Rle_trans; [|eapply Rle_trans; [exact C|unfold term_cost, bend; lra]].
        right. unfold term_cost. do 2 f_equal. extensionality k. unfold score. rewrite times_mix. destruct intercept; lra. }
      enough (more : (mu - penalty_modulus g) * squares d m (gap A B) <= total terms bend).
      { apply (Rmult_le_compat_l _ _ _ aa) in more. unfold linear. lra. }
      assert (0 <= total terms bend).
      { apply total_nonneg. intros t (_ & _ & ? & _)%term_valid. apply Rmult_le_pos; [lra|case_if; [apply pow2_ge_0|lra]]. }
      unfold linear_modulus in H. steps H. destruct (present _); steps H; subst mu; [vals|lra].
      set (kappa := least _ _). enough (kappa * squares d m (gap A B) <= total terms bend) by (cases; lra).
      change (squares d m ?W) with (pairing d m W W). rewrite <- pairing_swap. unfold pairing. rewrite <- sum_scal.
      rewrite (total_ext _ _ (fun t => \sum_(c < m) (if (column t O =? c)%nat then bend t else 0))), total_sum.
      2:{ intros t (_ & Hc & _)%term_valid. unfold span, bend in *. destruct (loss_is t); cbn [is_squared];
            try (rewrite sum_zero; [|intros; case_if]; lra). symmetry. apply (sum_delta _ _ (fun _ => _)), Hc. simpl. lia. }
      apply sum_le. intros c Hc. eapply Rle_trans; [apply Rmult_le_compat_r; [apply dot_nonneg|apply least_spec, Hc]|].
      cbv beta. rewrite group_by. eapply Rle_trans; [apply curvature_below with (beta := b c - b' c)|].
      { intros t [[Ht%term_valid _]%filter_In _]%filter_In. tauto. }
      right. rewrite !total_filter. apply total_ext. intros t _. unfold bend.
      destruct (is_squared _), (Nat.eqb_spec (column t O) c) as [Ec|]; try lra. rewrite Ec. do 2 f_equal.
      rewrite dot_comm. unfold swap, gap, score. rewrite dot_minus, !(dot_comm d _ (x _)). unfold times, dot. destruct intercept; lra.
    Qed.
  End Valid.

  (** G is this program, under another description. *)
  Record is_linear (G : program) : Prop := {
    same_shape : height G = d /\ width G = m;
    no_constant : constant_part G = 0;
    no_dual : forall point t, ~ as_dual G point t;
    same_W : forall point, W_of G point = transposed point.["W"];
    same_values : forall W t, attains G W t <-> exists b v, in_box g W /\ t = linear W b v;
    same_costs : forall point t, let W := transposed point.["W"] in
      costs G point t <-> exists v, in_box g W /\ t = linear W (fun c => entry (item point.["intercept"] c)) v;
    same_optimum : forall s W t, attains G W t -> (forall W t, attains G W t -> s <= t) -> s <= optimum G <= t }.

  Lemma linear_sound M G : (forall i, represents (rows i) d (x i)) -> is_linear G -> linear_model = Done M -> sound M G.
  Proof.
    intros Hrows [[Eh Ew] E0 nodual EW values costs between] H. unfold linear_model in H. steps H. subst M.
    match goal with H : _ && _ = true |- _ => apply andb_prop in H as [Hg Ht] end.
    split; cbn [offset lower_bound objective_at modulus candidate_dual]; rewrite ?E0; auto using val_zero.
    - intros W t (b & v & _ & ->)%values. now apply linear_nonneg.
    - intros point t (v & ?)%costs. rewrite EW. apply values. eauto.
    - intros _ dual I (s & ? & H')%linear_dual_done; auto. exists s. split; auto.
      intros W t (b & v & ? & ->)%values. rewrite Rminus_0_r. auto.
    - intros point I (box & (v & Iv) & s & ? & Hs)%linear_objective_done; auto. split.
      + eexists. rewrite Rminus_0_r. split; [apply costs; eauto|exact Iv].
      + exists s. split; auto. intros t (v' & _ & ->)%costs. rewrite Rminus_0_r. auto.
    - intros witness mu H a A B s t Ha (b & u & ? & ->)%values (b' & v & ? & ->)%values. rewrite Eh, Ew.
      eexists. split; [|eapply linear_modulus_done; eauto]. apply values. eauto using in_box_mix.
    - intros point a <-%done_done. exists 0. split; [easy|split; [easy|]]. intros t []%nodual.
  Qed.
End Linear.

Lemma nth_items {A} (f : json -> A) j i d : (i < count j)%nat -> nth i (map f (items j)) d = f (item j i).
Proof.
  intros H. unfold items. rewrite map_map, (nth_indep _ d (f (item j O))) by now rewrite map_length, seq_length.
  now rewrite (map_nth (fun k => f (item j k))), seq_nth.
Qed.
Lemma a_list_of_done n j u : a_list_of n j = Done u -> count j = n.
Proof. unfold a_list_of. intros H. steps H. now facts. Qed.

Definition one_hot (own : nat) : nat -> num := fun k => if (own =? k)%nat then one else zero.
Lemma one_hot_loss K own z : (own < K)%nat -> loss_value (Softmax K (one_hot own)) z = surprise (seq 0 K) z own.
Proof.
  intros H. unfold surprise. rewrite total_seq, <- (sum_delta K own z H). simpl. f_equal.
  apply sum_ext. intros k _. unfold one_hot. case_if; vals; lra.
Qed.
