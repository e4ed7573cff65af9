(** Ridge regression in F-space. *)

From Reference.checker Require Export FSpace.

Section Ridge.
  Context {prec : precision} (p : json) (kernels : nat -> nat -> num) (rows : nat -> spvec).
  Notation L := (n_labels p).
  Notation n := (rows_in p).
  Notation d := (features_in p).
  Notation truth i := (embed L (label_sets p i)).
  Notation ridge := (num_of p.["ridge"]).

  Definition ridge_objective point : result interval :=
    keys point [] ["samples"; "features"]%string ;; expect (negb (present point.["multipliers"])) "keys" ;;
    found <- read_weights p kernels rows point ;;
    Done (isum n (fun i => let z := image_of L kernels (fst found i) in
            exact (weight_in p i) * (exact one - exact (of_Z 2) * inner z (truth i) + inner z (fst found i)))
          + exact ridge * snd found)%I.

  (** ‖φ - W x‖² >= 2⟨e, φ - W x⟩ - ‖e‖², and ridge ‖W‖² - 2⟨M, W⟩ >= -‖M‖² / ridge. *)
  Definition ridge_dual dual : result interval :=
    keys dual ["residuals"%string] [] ;; errors <- read_vectors p n dual.["residuals"] ;;
    Done (isum n (fun i => let e := image_of L kernels (errors i) in
            exact (weight_in p i) * (exact (of_Z 2) * inner e (truth i) - inner e (errors i)))
          - snd (expand p kernels rows (table n (fun i => scale (weight_in p i) (errors i)))) / exact ridge)%I.

  Definition ridge_model := {|
    offset := zero; lower_bound := fun _ => ridge_dual; objective_at := ridge_objective;
    modulus := fun witness => keys witness ["point"; "dual"]%string [] ;; Done ridge;
    candidate_dual := fun _ => Done no_dual_point |}.

  Context m psi (Hspace : space p Dice kernels m psi) (Hrows : reads p rows) (Hr : 0 < number p.["ridge"]).
  Notation objective := (Fridge.objective (fridge_of p) m (phi p psi)).
  Notation x := (X (data_of p)).
  Notation c := (row_weight (data_of p)).
  Notation target i := (phi p psi (label_sets p i)).

  Lemma ridge_unfolded W : objective W
    = \sum_(i < n) c i * dot m (fun k => target i k - times d (x i) W k) (fun k => target i k - times d (x i) W k)
      + number p.["ridge"] * squares d m W.
  Proof. reflexivity. Qed.

  Lemma ridge_objective_in point I : ridge_objective point = Done I -> objective (fspace_W p psi point) ∈ I.
  Proof.
    unfold ridge_objective. intros H. steps H. subst I. facts.
    destruct (read_weights_gives _ _ _ _ _ _ Hspace Hrows _ _ E0 E1) as [HZ HW]. rewrite ridge_unfolded.
    apply iadd_in; [|enclose]. apply isum_in. intros i _.
    rewrite dot_difference, (embeds _ _ _ _ _ Hspace), F_self, (dot_comm m (target i)) by auto.
    rewrite <- HZ, <- (vec_embed _ _ _ _ _ Hspace) by auto. enclose; eapply inner_in, Hspace.
  Qed.

  Lemma ridge_dual_in dual I : ridge_dual dual = Done I -> exists s, s ∈ I /\ forall W, s <= objective W.
  Proof.
    unfold ridge_dual. intros H. steps H. subst I. pose (e i := vec p psi (errors i)). pose (u i k := c i * e i k).
    exists (\sum_(i < n) c i * (2 * dot m (e i) (target i) - dot m (e i) (e i))
            - squares d m (spanned p u) / number p.["ridge"]). split.
    - enclose; rewrite <- ?(vec_embed _ _ _ _ _ Hspace) by auto; try eapply inner_in, Hspace.
      apply (expand_gives _ _ _ _ _ _ Hspace Hrows). intros i. unfold table. rewrite vec_scale. now vals.
    - intros W. rewrite ridge_unfolded.
      pose proof (young_matrix d m (spanned p u) W (number p.["ridge"] / 2) ltac:(lra)) as Y.
      replace (_ / (4 * _)) with (squares d m (spanned p u) / number p.["ridge"] / 2) in Y by (field; lra).
      set (losses := sum n (fun i => c i * dot m _ _)). set (gains := sum n _).
      enough (gains - 2 * pairing d m (spanned p u) W <= losses) by lra.
      unfold gains. rewrite pairing_spanned, <- sum_scal, <- sum_minus. apply sum_le. intros i Hi.
      pose proof (young m (fun k => target i k - times d (x i) W k) (e i) (/ 2) ltac:(lra)) as Yi.
      rewrite dot_minus, (dot_comm m (target i)) in Yi at 1. unfold u. rewrite (dot_comm m (times _ _ _)), dot_scal.
      rewrite (dot_comm m (e i) (times _ _ _)). pose proof (weights_nonneg _ _ Hrows i Hi).
      replace (4 * / 2) with 2 in Yi by lra. nra.
  Qed.

  Lemma ridge_convex : strongly_convex (fridge_program p m psi) (number p.["ridge"]).
  Proof.
    intros a A B s t Ha -> ->. eexists. split; [reflexivity|]. rewrite !ridge_unfolded, squares_mix.
    cbn [height width fridge_program]. change (n_features _) with d.
    match goal with |- ?u + _ <= a * (?s + _) + _ * (?t + _) - _ => enough (u <= a * s + (1 - a) * t) by lra end.
    rewrite <- !sum_scal, <- sum_plus. apply sum_le. intros i Hi%(weights_nonneg _ _ Hrows).
    pose proof (dot_mix m a (fun k => target i k - times d (x i) A k) (fun k => target i k - times d (x i) B k)) as E.
    rewrite times_mix. cbv beta in *.
    match type of E with dot m ?u _ = _ => rewrite (dot_ext m _ u _ u), E by (intros; lra) end.
    match goal with |- context [a * (1 - a) * dot m ?u _] => pose proof (dot_nonneg m u) end.
    assert (0 <= c i * (a * (1 - a))) by (apply Rmult_le_pos; nra). nra.
  Qed.

  Lemma ridge_sound : sound ridge_model (fridge_program p m psi).
  Proof.
    split; cbn [ridge_model fridge_program offset constant_part attains costs W_of as_dual optimum
                lower_bound objective_at modulus candidate_dual]; auto using val_zero.
    - intros s W t -> H. apply fridge_between. eauto.
    - intros W t ->. apply fridge_nonneg; [simpl; lra|apply Hrows].
    - intros _ dual I (s & ? & H)%ridge_dual_in. exists s. split; auto. intros W t ->. now rewrite Rminus_0_r.
    - intros point I H%ridge_objective_in. split; eexists; split; [reflexivity|now rewrite Rminus_0_r|exact H|intros t ->; lra].
    - intros witness mu H. steps H. subst. vals. apply ridge_convex.
    - intros point a <-%done_done. now exists 0.
  Qed.
End Ridge.

Definition read_ridge {prec : precision} p : result model :=
  rows <- read_data p ["Y"; "ridge"]%string [] ;; read_labels p ;; above_zero p.["ridge"] ;;
  Done (ridge_model p (grid Dice (n_labels p)) rows).

Lemma read_ridge_sound {prec : precision} p M m psi :
  read_ridge p = Done M -> frame Dice (n_labels p) m psi -> sound M (fridge_program p m psi).
Proof.
  unfold read_ridge. intros H G. steps H. subst.
  apply ridge_sound; [split|..]; eauto using read_data_done, read_labels_done, above_zero_done.
Qed.

Lemma read_ridge_invariant {prec : precision} p M m psi m' phi' :
  read_ridge p = Done M -> frame Dice (n_labels p) m psi -> embedding Dice (n_labels p) m' phi' ->
  Fridge.optimum (fridge_of p) m' phi' = optimum (fridge_program p m psi).
Proof.
  unfold read_ridge. intros H G E'. steps H. apply fridge_invariant; auto.
  - eapply Rlt_le, above_zero_done; eassumption.
  - eapply weights_nonneg, read_data_done; eassumption.
  - apply label_sets_length.
  - eapply frame_embeds, G. eapply read_labels_done; eassumption.
Qed.
