(** Maximal Margin Labeling. *)

From Reference.checker Require Export FSpace.

(** * Counting label sets *)

Definition tails (mark : bool) (l : list labels) := map (@tl _) (filter (fun w => Bool.eqb (hd false w) mark) l).
Fixpoint no_repeats L (l : list labels) :=
  match l, L with
  | [], _ | [_], _ => true
  | _, O => false
  | _, S k => no_repeats k (tails true l) && no_repeats k (tails false l)
  end.

Lemma no_repeats_le L : forall l f, (forall w, In w l -> length w = L) -> (forall w, 0 <= f w) ->
  no_repeats L l = true -> total l f <= total (subsets L) f.
Proof.
  assert (few : forall L l f, (forall w, In w l -> length w = L) -> (forall w, 0 <= f w) ->
                (length l <= 1)%nat -> total l f <= total (subsets L) f).
  { intros k [|w [|]] f Hl Hf ?; simpl in *; [now apply total_nonneg| |lia].
    destruct (in_split w (subsets k)) as (a & b & ->); [apply in_subsets; auto|]. rewrite total_app. simpl.
    pose proof (total_nonneg a f (fun w _ => Hf w)). pose proof (total_nonneg b f (fun w _ => Hf w)). unfold labels in *. lra. }
  induction L; intros l f Hl Hf H; (destruct (le_lt_dec (length l) 1); [auto|]).
  { destruct l as [|? [|]]; simpl in *; easy || lia. }
  assert (no_repeats L (tails true l) && no_repeats L (tails false l) = true) by (destruct l as [|? [|]]; simpl in *; auto; lia).
  facts. replace (total l f) with (\sum_(w in tails true l) f (true :: w) + \sum_(w in tails false l) f (false :: w)).
  - rewrite total_subsets. apply Rplus_le_compat; apply IHL; auto;
      intros w ([|] & <- & [Hw%Hl _]%filter_In)%in_map_iff; simpl in *; lia.
  - unfold tails. rewrite !total_map, !total_filter, <- total_plus. apply total_ext. intros [|[] w] Hw%Hl; simpl; easy || lra.
Qed.

Definition allowed which (apart : nat) :=
  match which with Labeling.All => 1 <=? apart | Labeling.Neighbors => apart =? 1 end%nat.
Definition rivals_count which L :=
  match which with Labeling.All => Z.shiftl 1 (Z.of_nat L) - 1 | Labeling.Neighbors => Z.of_nat L end%Z.

Lemma total_differing A : forall f : nat -> R,
  \sum_(w in subsets (length A)) f (differing A w) = \sum_(w in subsets (length A)) f (size w).
Proof.
  induction A as [|mark A IH]; intros f; [reflexivity|]. cbn [length]. rewrite !total_subsets.
  destruct mark; [rewrite Rplus_comm|]; f_equal; solve [apply (IH f)|apply (IH (fun k => f (S k)))].
Qed.
Lemma count_rivals which A :
  INR (length (filter (Labeling.is_rival which A) (subsets (length A)))) = IZR (rivals_count which (length A)).
Proof.
  rewrite <- (Rmult_1_r (INR _)), <- total_const, total_filter.
  etransitivity; [apply (total_differing A (fun k => if allowed which k then 1 else 0))|]. generalize (length A).
  assert (all : forall L, \sum_(w in subsets L) 1 = 2 ^ L) by (induction L; [|rewrite total_subsets]; simpl; lra).
  assert (empty : forall L, \sum_(w in subsets L) (if (size w =? 0)%nat then 1 else 0) = 1).
  { induction L; [simpl; lra|]. rewrite total_subsets, total_zero, Rplus_0_l; auto. }
  intros L. destruct which; unfold rivals_count, allowed.
  - rewrite minus_IZR, Z.shiftl_1_l, <- pow_IZR, <- all. rewrite (total_ext _ _ (fun w => 1 - (if (size w =? 0)%nat then 1 else 0))), total_minus, empty; auto.
    intros w _. destruct (size w); simpl; lra.
  - rewrite <- INR_IZR_INZ. induction L; [simpl; lra|]. rewrite total_subsets, S_INR, Rplus_comm. f_equal; [apply IHL|apply empty].
Qed.

(** * Distances between label sets, from their sizes *)

Definition distance_of kind t s j := sqrt (2 * (1 - F_of kind t s j)).
Definition distances {prec : precision} kind := cache (fun t => cache (fun s => cache (fun j =>
  let similar :=
    if (t + s =? 0)%nat then exact one else if (j =? 0)%nat then exact zero
    else match kind with
         | Dice => exact (of_nat j * (of_Z 2 / (of_nat t + of_nat s)))
         | Cosine => (exact (of_nat j) * (exact one / isqrt (exact (of_nat t * of_nat s))))%I
         end in
  isqrt (exact (of_Z 2) * (exact one - similar))%I))).

Lemma distances_in {prec : precision} kind t s j : distance_of kind t s j ∈ distances kind t s j.
Proof.
  unfold distance_of, distances, cache, F_of. cbv zeta. enclose. destruct (_ =? _)%nat; [enclose|].
  case_if; [subst; enclose; simpl; lra|]. destruct kind; unfold kernel; enclose.
Qed.

(** * The rivals that a [saturated] dual puts at their bound

    Nothing is proved about these. They are checked as if the file had listed them. *)

(** The ways to take [need] of [room] labels, each with its mark in the truth and its score, that [wanted] accepts.
    It is told how many are marked, and the sum of the scores. *)
Fixpoint chosen (wanted : nat -> Z -> bool) (l : list (bool * Z)) (room need kept : nat) (sum : Z) : list labels :=
  match l with
  | [] => provided (wanted kept sum) [[]]
  | (mark, score) :: rest =>
    (if (0 <? need)%nat
     then map (cons true) (chosen wanted rest (room - 1) (need - 1) (if mark then S kept else kept) (sum + score)) else [])
    ++ (if (need <? room)%nat then map (cons false) (chosen wanted rest (room - 1) need kept sum) else [])
  end.
Definition in_binary (w : labels) := fold_left (fun code (mark : bool) => code + code + if mark then 1 else 0)%nat w O.

(** Each rival that surely has a slack, with a β that is a little under [bound] over its distance. *)
Definition violated {prec : precision} which (apart : nat -> nat -> interval) (z : image) truth (bound : num) :=
  let L := length truth in let t := size truth in
  let base s := if (s =? 0)%nat then along z (column L 1 L) else zero in
  let scores s := map (fun l => along z (column L s l)) (seq 0 L) in
  let own := (rough base scores truth + of_nat (2 * L) * (blur z + step))%num in
  flat_map (fun s =>
    let ends j := match apart s j with Between near far => (near, far) | Anything => (zero, zero) end in
    let cut := table (S t) (fun j => fixed_point bits (own - base s - fst (ends j))) in
    let beta := table (S t) (fun j => (bound * of_Z (fixed_point bits (one / snd (ends j)) - 256) * step)%num) in
    let wanted j sum := (cut j <? sum)%Z && allowed which (t + s - 2 * j) in
    map (fun w => (w, beta (common truth w)))
        (chosen wanted (combine truth (map (fixed_point bits) (scores s))) L s 0 0)) (seq 0 (S L)).

Section Margins.
  Context {prec : precision} (p : json) (kernels : nat -> nat -> num) (rows : nat -> spvec).
  Context (apart : nat -> nat -> nat -> interval) (is_blank : nat -> bool).
  Notation L := (n_labels p).
  Notation n := (rows_in p).
  Notation d := (features_in p).
  Notation Y := (label_sets p).
  Notation which := (rivalry_of p).

  (** The weight of each of row i's slacks, apart from the constant. *)
  Definition slack_weight i := if is_blank i then zero else (num_of p.["C"] * weight_in p i)%num.

  Definition by_row j := group (map (fun e => (row_of e, e)) (items j)).
  Definition check_multipliers j :=
    a_list j ;;
    every j (fun e => a_list_of 3 e ;; an_entry (item e 2) ;; an_index n (item e 0) ;;
                      a_list (item e 1) ;; every (item e 1) (an_index L) ;;
                      expect (size (rival_of p e) =? count (item e 1))%nat "repeat") ;;
    every j (fun e => require (0 <? differing (Y (row_of e)) (rival_of p e))%nat "rival") ;;
    let of_row := by_row j in require (all n (fun i => no_repeats L (map (rival_of p) (of_row i)))) "twice".

  Definition pulled j :=
    let of_row := by_row j in
    expand p kernels rows (table n (fun i =>
      let truth := embed L (Y i) in
      merged (of_row i) (fun e => let beta := entry_of (item e 2) in
                                  merge (scale beta truth) (scale (- beta) (embed L (rival_of p e)))))).

  (** A multiplier's α, and how far it is above its ceiling. *)
  Definition alpha_and_excess e :=
    let truth := Y (row_of e) in let w := rival_of p e in
    let a := (exact (entry_of (item e 2)) * apart (size truth) (size w) (common truth w))%I in
    (a, a - exact (if Labeling.is_rival which truth w then slack_weight (row_of e) else zero))%I.
  Definition read_dual j : result dual_point :=
    check_multipliers j ;;
    let alphas := map alpha_and_excess (items j) in
    Done {| surely_feasible := forallb (fun a => surely_le0 (- fst a) && surely_le0 (snd a)) alphas;
            surely_infeasible := existsb (fun a => surely_gt0 (- fst a) || surely_gt0 (snd a)) alphas;
            dual_value := itotal alphas fst - snd (pulled j) / exact (of_Z 2) |}.

  (** Every W x_i, and ‖W‖². *)
  Definition read_point point :=
    keys point ["splits"%string] ["samples"; "features"; "multipliers"]%string ;;
    if present point.["multipliers"]
    then keys point ["splits"; "multipliers"]%string [] ;; check_multipliers point.["multipliers"] ;;
         Done (pulled point.["multipliers"])
    else read_weights p kernels rows point.

  (** From row i's pairs (ω, β): whether they are feasible, their Σ α, and their Σ β (φ(L_i) - φ(ω)). *)
  Definition row_sums i (pairs : list (labels * num)) :=
    let count := L in let truth := Y i in let bound := slack_weight i in let is_rival := Labeling.is_rival which truth in
    let from_truth := apart (size truth) in
    let alpha e := (exact (snd e) * from_truth (size (fst e)) (common truth (fst e)))%I in
    (no_repeats count (map fst pairs)
     && forallb (fun e => (length (fst e) =? count)%nat && (zero <=? snd e)%num
                          && stays (if is_rival (fst e) then bound else zero) (alpha e)) pairs,
     (itotal pairs alpha,
      merge (scale (ntotal pairs snd) (embed count truth)) (merged pairs (fun e => scale (- snd e) (embed count (fst e)))))).

  (** A function that adds the unlisted pairs of a row to its listed ones. *)
  Definition saturating point : result (nat -> list (labels * num) -> list (labels * num)) :=
    expect (L <=? 18)%nat "size" ;; affordable (Z.shiftl (Z.of_nat (4 * n)) (Z.of_nat L)) ;;
    found <- read_point point ;;
    Done (fun i listed =>
      let bound := slack_weight i in if is_zero bound then listed else
      let given := group (map (fun e => (in_binary (fst e), tt)) listed) in
      listed ++ filter (fun e => length (given (in_binary (fst e))) =? 0)%nat
                       (violated which (apart (size (Y i))) (image_of L kernels (fst found i)) (Y i) bound)).

  (** Only one row's pairs are held at a time. *)
  Definition margins_dual point dual : result interval :=
    keys dual ["multipliers"%string] ["saturated"%string] ;; check_multipliers dual.["multipliers"] ;;
    if_present dual.["saturated"] a_flag ;;
    completed <- (if flag dual.["saturated"] then saturating point else Done (fun _ listed => listed)) ;;
    let of_row := by_row dual.["multipliers"] in
    let sums := table n (fun i => row_sums i (completed i (map (fun e => (rival_of p e, entry_of (item e 2))) (of_row i)))) in
    require (all n (fun i => fst (sums i))) "multiplier" ;;
    Done (isum n (fun i => fst (snd (sums i))) - snd (expand p kernels rows (fun i => snd (snd (sums i)))) / exact (of_Z 2))%I.

  Definition slacks (z : image) truth :=
    let count := L in
    row_slack truth (allowed which)
      (fun s => if (s =? 0)%nat then along z (column count 1 count) else zero)
      (fun s => map (fun l => along z (column count s l)) (seq 0 count))
      (of_nat count * blur z) (apart (size truth)).

  (** As verifier.py counts them, with 100 for each split. *)
  Definition family_steps :=
    let reach := match which with Labeling.All => L | Labeling.Neighbors => 1%nat end in
    loop n (fun i steps => let t := size (Y i) in
            steps + 200 * Z.of_nat (S (Nat.min t reach) * S (Nat.min (L - t) reach)))%Z 0%Z.

  Definition margins_objective point : result interval :=
    found <- read_point point ;;
    a_whole 0 2000000000 point.["splits"] ;; affordable family_steps ;;
    let splits := Z.min (Z.of_nat (index point.["splits"])) 20000000 in
    let slack := thread n (fun i splits =>
      let c := slack_weight i in
      if is_zero c then (exact zero, splits) else
      let row := slacks (image_of L kernels (fst found i)) (Y i) splits in ((exact c * fst row)%I, snd row)) splits in
    affordable (family_steps + 100 * (splits - snd slack)) ;;
    Done (snd found / exact (of_Z 2) + fst slack)%I.

  Definition margins_model := {|
    offset := num_of p.["C"] * nsum n (fun i => if is_blank i then weight_in p i * of_Z (rivals_count which L) else zero)%num;
    lower_bound := margins_dual; objective_at := margins_objective;
    modulus := fun witness => keys witness ["point"; "dual"]%string [] ;; Done (one / of_Z 2)%num;
    candidate_dual := fun point =>
      if present point.["multipliers"] then read_dual point.["multipliers"] else Done no_dual_point |}.

  (** * Soundness *)

  Notation kind := (similarity_of p).
  Context m psi (Hspace : space p kind kernels m psi) (Hrows : reads p rows) (HC : 0 < number p.["C"]).
  Hypothesis Hapart : forall t s j, distance_of kind t s j ∈ apart t s j.
  Hypothesis Hblank : forall i, is_blank i = blank p i.
  Notation P := (labeling_of p).
  Notation G := (labeling_program p m psi).
  Notation ph := (phi p psi).
  Notation x := (X (data_of p)).

  Definition hinge W i w := Rmax 0 (1 - Labeling.margin P m ph W i w).
  Definition net W := squares d m W / 2 + \sum_(i < n) \sum_(w in subsets L) ceiling p i w * hinge W i w.

  Lemma margin_unfolded W i w : Labeling.margin P m ph W i w
    = dot m (times d (x i) W) (fun k => ph (Y i) k - ph w k) / norm m (fun k => ph (Y i) k - ph w k).
  Proof. reflexivity. Qed.
  Lemma ceiling_nonneg i w : (i < n)%nat -> 0 <= ceiling p i w.
  Proof. intros Hi%(weights_nonneg _ _ Hrows). unfold ceiling. destruct (_ && _); nra. Qed.
  Lemma ceiling_is i w : ceiling p i w = val (if Labeling.is_rival which (Y i) w then slack_weight i else zero).
  Proof. unfold ceiling, slack_weight. rewrite Hblank. destruct (blank p i), (Labeling.is_rival _ _ _); now vals. Qed.
  Lemma rival_length e : length (rival_of p e) = L.
  Proof. unfold rival_of. now rewrite map_length, seq_length. Qed.
  Hint Resolve rival_length : core.
  Lemma norm_difference A B : length A = L -> length B = L ->
    norm m (fun k => ph A k - ph B k) = distance_of kind (size A) (size B) (common A B).
  Proof.
    intros. unfold norm, distance_of. rewrite dot_difference, !(embeds _ _ _ _ _ Hspace), !F_self, F_sizes by auto.
    f_equal. lra.
  Qed.

  (** An all-zero row has a slack of 1 for each rival. *)
  Lemma objective_net W : Labeling.objective P m ph W - constant_part G = net W.
  Proof.
    unfold Labeling.objective, Labeling.cost, net, Rminus at 1. cbn [constant_part labeling_program].
    rewrite Rplus_assoc. f_equal. rewrite <- !sum_scal, <- sum_opp, <- sum_plus. apply sum_ext. intros i _.
    change (total (Labeling.rivals P i) _) with (total (Labeling.rivals P i) (hinge W i)).
    change (Labeling.C P) with (number p.["C"]). change (row_weight P) with (row_weight (data_of p)).
    unfold ceiling, blank. destruct (Req_EM_T _ _) as [Z|_]; cbn [negb andb].
    - rewrite (total_zero (subsets L)), (total_ext _ _ (fun _ => 1)), total_const; [lra| |intros; lra].
      intros w _. unfold hinge. rewrite margin_unfolded, dot_times, sum_zero; [cases; lra|].
      intros j Hj. rewrite (dot_null _ _ Z j Hj). lra.
    - unfold Labeling.rivals. rewrite total_filter, Rmult_0_r, Ropp_0, Rplus_0_r, <- !total_scal.
      apply total_ext. intros w _. cbn [labeling_of Labeling.rivals_are Labeling.Y]. destruct (Labeling.is_rival _ _ _); lra.
  Qed.

  Lemma pulled_gives j : gives p m psi (pulled j) (spanned p (pulls p psi j)).
  Proof.
    apply (expand_gives _ _ _ _ _ _ Hspace Hrows). intros i. extensionality k. unfold table, vec, by_row, pulls.
    rewrite against_merged, group_by, total_filter. apply total_ext. intros e _. case_if; auto. subst i.
    unfold difference. rewrite against_merge, !against_scale, <- !(vec_embed _ _ _ _ _ Hspace) by auto.
    unfold vec. vals. lra.
  Qed.

  Lemma alpha_in e : alpha p m psi e ∈ fst (alpha_and_excess e)
    /\ alpha p m psi e - ceiling p (row_of e) (rival_of p e) ∈ snd (alpha_and_excess e).
  Proof.
    unfold alpha, difference, alpha_and_excess. cbv zeta. cbn [fst snd]. rewrite norm_difference, ceiling_is by auto.
    split; enclose; apply Hapart.
  Qed.

  Lemma read_dual_sound j a : read_dual j = Done a -> eq5 p m psi j ∈ dual_value a
    /\ (surely_feasible a = true -> in_range p m psi j) /\ (in_range p m psi j -> surely_infeasible a = false).
  Proof.
    unfold read_dual. intros H. steps H. subst a. cbn [dual_value surely_feasible surely_infeasible]. split; [|split].
    - apply isub_in; [|enclose; apply pulled_gives]. rewrite itotal_map. apply itotal_in. intros. apply alpha_in.
    - intros H e He. rewrite forallb_forall in H. specialize (H _ (in_map _ _ _ He)). apply andb_prop in H as [A B].
      destruct (alpha_in e) as [Ia%iopp_in Ib]. apply (surely_le0_in _ _ A) in Ia. apply (surely_le0_in _ _ B) in Ib. lra.
    - intros H. apply not_true_is_false. intros (? & (e & <- & He%H)%in_map_iff & [A|A]%orb_prop)%existsb_exists;
        destruct (alpha_in e) as [Ia%iopp_in Ib]; eapply surely_gt0_in in A; eauto; lra.
  Qed.

  Definition row_gain i (pairs : list (labels * num)) :=
    \sum_(e in pairs) snd e * distance_of kind (size (Y i)) (size (fst e)) (common (Y i) (fst e)).

  (** α (1 - margin) is at most the slack's cost. *)
  Lemma row_duality i pairs W : (i < n)%nat -> fst (row_sums i pairs) = true ->
    row_gain i pairs - dot m (times d (x i) W) (vec p psi (snd (snd (row_sums i pairs))))
    <= \sum_(w in subsets L) ceiling p i w * hinge W i w.
  Proof.
    unfold row_sums, row_gain. cbv zeta. cbn [fst snd]. intros Hi [once ok]%andb_prop. rewrite forallb_forall in ok.
    assert (long : forall e, In e pairs -> length (fst e) = L).
    { intros e [[?%Nat.eqb_eq _]%andb_prop _]%ok%andb_prop. assumption. }
    eapply Rle_trans; [|apply (no_repeats_le L (map fst pairs)), once].
    2: intros w (e & <- & ?)%in_map_iff; auto.
    2: intros; apply Rmult_le_pos; [now apply ceiling_nonneg|apply Rmax_l].
    set (z := times _ _ _).
    assert (pull : forall A, length A = L -> against (embed L A) (fun c => dot m (basis p psi c) z) = dot m (ph A) z).
    { intros. now rewrite <- dot_vec, (vec_embed _ _ _ _ _ Hspace). }
    rewrite dot_comm, dot_vec, against_merge, against_scale, against_merged, pull by auto. vals.
    rewrite <- total_scal_r, <- total_plus, <- total_minus, total_map. apply total_le. intros e He.
    pose proof (long e He). apply ok, andb_prop in He as [[_ positive]%andb_prop under].
    rewrite against_scale, pull, ceiling_is by auto. unfold hinge. rewrite margin_unfolded. fold z.
    pose proof (norm_difference (Y i) (fst e) ltac:(auto) ltac:(auto)) as ED.
    set (D := distance_of _ _ _ _) in *. set (u := fun k => ph (Y i) k - ph (fst e) k) in *. set (top := if Labeling.is_rival _ _ _ then _ else _) in *.
    assert (snd e * D <= top).
    { set (I := (_ * _)%I) in under. assert (In_I : snd e * D ∈ I) by (unfold I; enclose; apply Hapart).
      destruct I; [|easy]. simpl in under, In_I. facts. lra. }
    assert (0 <= D) by apply sqrt_pos. assert (0 <= snd e) by (clear - positive; now facts).
    assert (Ez : dot m (ph (Y i)) z - dot m (ph (fst e)) z = D * (dot m z u / D)).
    { rewrite <- dot_minus, dot_comm. fold u. destruct (Req_dec D 0) as [Z|]; [|now field].
      pose proof (cauchy_schwarz_squared m z u) as CS. rewrite <- (norm_square m u), ED in CS. rewrite Z in *. nra. }
    rewrite ED, val_opp. revert Ez. generalize (dot m z u / D). intros margin Ez.
    apply Rle_trans with (snd e * D * (1 - margin)); [nra|]. assert (0 <= snd e * D) by nra. cases; nra.
  Qed.

  (** Weak duality: the rows add up, and ‖W‖² / 2 - ⟨W_α, W⟩ >= -‖W_α‖² / 2. *)
  Lemma weak_duality point dual I : margins_dual point dual = Done I -> exists s, s ∈ I /\ forall W, s <= net W.
  Proof.
    unfold margins_dual, table. intros H. steps H. subst I.
    pose (pairs i := completed i (map (fun e => (rival_of p e, entry_of (item e 2))) (by_row dual.["multipliers"] i))).
    pose (u i := vec p psi (snd (snd (row_sums i (pairs i))))).
    exists (\sum_(i < n) row_gain i (pairs i) - squares d m (spanned p u) / 2). split.
    - apply isub_in; [|enclose; now apply (expand_gives _ _ _ _ _ _ Hspace Hrows)].
      apply isum_in. intros. apply itotal_in. intros. enclose. apply Hapart.
    - intros W. pose proof (young_matrix d m (spanned p u) W (/ 2) ltac:(lra)) as Y2.
      replace (4 * / 2) with 2 in Y2 by lra. unfold net.
      enough (\sum_(i < n) row_gain i (pairs i) - pairing d m (spanned p u) W
              <= \sum_(i < n) \sum_(w in subsets L) ceiling p i w * hinge W i w) by lra.
      rewrite pairing_spanned, <- sum_minus. apply sum_le. intros i Hi. apply row_duality, (all_true _ _ E3 i Hi). exact Hi.
  Qed.

  Lemma slacks_in z W i splits : vec p psi z = times d (x i) W ->
    \sum_(w in subsets L) (if Labeling.is_rival which (Y i) w then hinge W i w else 0)
    ∈ fst (slacks (image_of L kernels z) (Y i) splits).
  Proof.
    intros Hz. set (I := image_of L kernels z). unfold slacks. cbv zeta. eapply inside_eq.
    - apply row_slack_in with (score := fun w => dot m (ph w) (vec p psi z)) (D := distance_of kind (size (Y i))); auto.
      + intros. now rewrite map_length, seq_length.
      + intros w Hw. rewrite label_sets_length in Hw. rewrite <- (vec_embed _ _ _ _ _ Hspace), dot_vec by auto.
        pose proof (against_near (embed L w) _ _ _ (image_near _ _ _ _ _ Hspace z)) as near. fold I in near.
        pose proof (Rle_trans _ _ _ (Rabs_pos _) (image_near _ _ _ _ _ Hspace z O)) as Hb. fold I in Hb.
        set (true_score := against _ _) in *. clearbody true_score I.
        assert (selected : forall T (g : nat -> T) f, total (select w (map g (seq 0 L))) f
                           = \sum_(l < L) (if nth l w false then f (g l) else 0)) by (intros; rewrite <- Hw; apply total_select).
        pose proof (le_INR 1 _ (has_labels _ _ _ _ _ Hspace)) as HL. change (INR 1) with 1 in HL.
        unfold rough, whole, embed, against in *. cbv zeta in near. vals. vals in near. case_if.
        * replace (select w _) with (@nil num) by (symmetry; now apply select_none).
          cbn [total fst snd] in *. vals in near. rewrite Rabs_R1 in near. cases; nra.
        * rewrite !selected in *. cbn [fst snd] in near. vals in near. vals. set (few := sum L (fun l => if nth l w false then _ else 0)) in near at 2.
          assert (few <= INR L * 1) by (rewrite <- sum_const; apply sum_le; intros; case_if; vals; cases; lra).
          rewrite (sum_ext L _ (fun l => if nth l w false then val (along I (column L (size w) l)) else 0)) in near
            by (intros; case_if; vals; lra).
          cases; nra.
    - rewrite label_sets_length. apply total_ext. intros w Hw%in_subsets.
      change (allowed which _) with (Labeling.is_rival which (Y i) w). unfold hinge.
      now rewrite margin_unfolded, norm_difference, (dot_comm m (times _ _ _)), dot_minus, Hz by auto.
  Qed.

  Lemma margins_objective_in point I : margins_objective point = Done I -> net (fspace_W p psi point) ∈ I.
  Proof.
    unfold margins_objective. intros H. steps H. subst I.
    assert (gives p m psi found (fspace_W p psi point)) as [HZ HW].
    { unfold read_point in E. steps E. destruct (present point.["multipliers"]) eqn:Em; [|eapply read_weights_gives; eassumption].
      steps E. subst. unfold fspace_W. rewrite Em. apply pulled_gives. }
    apply iadd_in; [enclose|]. apply thread_in. intros i splits _.
    rewrite (total_ext _ _ (fun w => slack_weight i * (if Labeling.is_rival which (Y i) w then hinge (fspace_W p psi point) i w else 0))).
    2:{ intros. rewrite ceiling_is. case_if; vals; lra. }
    rewrite total_scal. destruct (is_zero_spec (slack_weight i)) as [->|_]; cbn [fst]; enclose; [lra|]. now apply slacks_in.
  Qed.

  Lemma margins_convex a A B : 0 <= a <= 1 ->
    net (mix a A B) <= a * net A + (1 - a) * net B - a * (1 - a) * (/ 2 * squares d m (gap A B)).
  Proof.
    intros Ha. unfold net. rewrite squares_mix.
    match goal with |- _ + ?u <= a * (_ + ?s) + _ * (_ + ?t) - _ => enough (u <= a * s + (1 - a) * t) by lra end.
    rewrite <- !sum_scal, <- sum_plus. apply sum_le. intros i Hi. rewrite <- !total_scal, <- total_plus.
    apply total_le. intros w _. enough (hinge (mix a A B) i w <= a * hinge A i w + (1 - a) * hinge B i w).
    { pose proof (ceiling_nonneg i w Hi). nra. }
    unfold hinge. rewrite !margin_unfolded, times_mix, dot_plus, !dot_scal.
    eapply Rle_trans; [|now apply hinge_convex]. right. f_equal. unfold Rdiv. ring.
  Qed.

  Lemma margins_sound : sound margins_model G.
  Proof.
    split; [|cbn [margins_model labeling_program attains costs W_of as_dual optimum
                  lower_bound objective_at modulus candidate_dual]; auto..].
    - cbn [offset margins_model constant_part labeling_program]. vals. f_equal. apply sum_ext. intros i _. rewrite Hblank.
      case_if; vals; auto. f_equal. unfold Labeling.rivals. simpl. now rewrite <- (label_sets_length p i), count_rivals.
    - intros s W t -> H. apply labeling_between; [simpl; lra|apply Hrows|eauto].
    - intros W t ->. enough (0 <= net W) by (rewrite <- objective_net in *; lra).
      pose proof (squares_nonneg d m W). apply Rplus_le_le_0_compat; [lra|]. apply sum_nonneg. intros.
      apply total_nonneg. intros. apply Rmult_le_pos; [now apply ceiling_nonneg|apply Rmax_l].
    - intros point dual I (s & ? & ?)%weak_duality. exists s. split; auto. intros W t ->. now rewrite objective_net.
    - intros point I H%margins_objective_in.
      split; eexists; split; [reflexivity|now rewrite objective_net|exact H|intros t ->; now rewrite objective_net; right].
    - intros witness mu H a A B s t Ha -> ->. steps H. subst. eexists. split; [reflexivity|].
      pose proof (margins_convex a A B Ha) as K. rewrite <- !objective_net in K. vals.
      change (squares (height _) (width _)) with (squares d m). lra.
    - intros point a H. destruct (present point.["multipliers"]); [|steps H; subst; now exists 0].
      apply read_dual_sound in H as (? & ? & ?). eexists. split; [eassumption|]. intuition.
  Qed.
End Margins.

Definition read_margins {prec : precision} p : result model :=
  rows <- read_data p ["Y"; "C"; "similarity"; "rivals"]%string [] ;;
  a_name ["dice"; "cosine"]%string p.["similarity"] ;; read_labels p ;; above_zero p.["C"] ;;
  a_name ["all"; "neighbors"]%string p.["rivals"] ;;
  Done (margins_model p (grid (similarity_of p) (n_labels p)) rows (distances (similarity_of p))
          (table (rows_in p) (fun i => is_zero (sdot (rows i) (coefficient (rows i)))))).

Lemma read_margins_sound {prec : precision} p M m psi :
  read_margins p = Done M -> frame (similarity_of p) (n_labels p) m psi -> sound M (labeling_program p m psi).
Proof.
  unfold read_margins. intros H G. steps H. subst. apply read_data_done in E.
  apply margins_sound; [split|..]; eauto using read_labels_done, above_zero_done, distances_in.
  intros i. unfold table, blank. change (n_features _) with (features_in p).
  replace (dot _ _ _) with (val (sdot (rows i) (coefficient (rows i)))).
  - destruct (Req_EM_T _ _), (is_zero_spec (sdot (rows i) (coefficient (rows i)))); tauto.
  - vals. rewrite (rows_represent _ _ E). apply dot_ext; auto. intros j Hj. vals. now rewrite (rows_represent _ _ E), dot_unit.
Qed.

Lemma read_margins_invariant {prec : precision} p M m psi m' phi' :
  read_margins p = Done M -> frame (similarity_of p) (n_labels p) m psi ->
  embedding (similarity_of p) (n_labels p) m' phi' ->
  Labeling.optimum (labeling_of p) m' phi' = optimum (labeling_program p m psi).
Proof.
  unfold read_margins. intros H G E'. steps H. apply labeling_invariant; auto.
  - eapply Rlt_le, above_zero_done; eassumption.
  - eapply weights_nonneg, read_data_done; eassumption.
  - apply label_sets_length.
  - eapply frame_embeds, G. eapply read_labels_done; eassumption.
Qed.
