(** What the checker needs from each model, and how a file's claims follow from that. *)

From Reference.checker Require Export Caps.
From Reference.checker Require Export Reading.

(** A candidate read as a dual point: whether it surely is feasible, or surely is not. *)
Record dual_point := { surely_feasible : bool; surely_infeasible : bool; dual_value : interval }.
Definition no_dual_point := Build_dual_point false true Anything.

(** Every interval here leaves out the constant. *)
Record model := {
  offset : num;
  lower_bound : json -> json -> result interval;  (* From a dual, which may refer to the point before it. *)
  objective_at : json -> result interval;  (* At a point. *)
  modulus : json -> result num;  (* From a witness. *)
  candidate_dual : json -> result dual_point }.

Definition mix (a : R) (A B : matrix) : matrix := fun j k => a * A j k + (1 - a) * B j k.
Definition gap (A B : matrix) : matrix := fun j k => A j k - B j k.
Definition strongly_convex G (mu : R) := forall a A B s t, 0 <= a <= 1 -> attains G A s -> attains G B t ->
  exists u, attains G (mix a A B) u
            /\ u <= a * s + (1 - a) * t - a * (1 - a) * (mu * squares (height G) (width G) (gap A B)).

Record sound (M : model) (G : program) : Prop := {
  offset_is : val (offset M) = constant_part G;
  optimum_between : forall s W t,
    attains G W t -> (forall W t, attains G W t -> s <= t) -> s <= optimum G <= t;
  never_negative : forall W t, attains G W t -> constant_part G <= t;
  costs_attain : forall point t, costs G point t -> attains G (W_of G point) t;
  lower_sound : forall point dual I, lower_bound M point dual = Done I ->
    exists s, s ∈ I /\ forall W t, attains G W t -> s <= t - constant_part G;
  objective_sound : forall point I, objective_at M point = Done I ->
    (exists t, costs G point t /\ t - constant_part G ∈ I)
    /\ exists s, s ∈ I /\ forall t, costs G point t -> s <= t - constant_part G;
  modulus_sound : forall witness mu, modulus M witness = Done mu -> strongly_convex G mu;
  candidate_sound : forall point a, candidate_dual M point = Done a -> exists s,
    s ∈ dual_value a /\ (surely_feasible a = true -> as_dual G point s)
    /\ forall t, as_dual G point t -> surely_infeasible a = false /\ t = s }.

Lemma dot_mix n a u v :
  dot n (fun k => a * u k + (1 - a) * v k) (fun k => a * u k + (1 - a) * v k)
  = a * dot n u u + (1 - a) * dot n v v - a * (1 - a) * dot n (fun k => u k - v k) (fun k => u k - v k).
Proof. rewrite dot_square, dot_difference. ring. Qed.
Lemma squares_mix d m a A B :
  squares d m (mix a A B) = a * squares d m A + (1 - a) * squares d m B - a * (1 - a) * squares d m (gap A B).
Proof. unfold squares. rewrite <- !sum_scal, <- sum_plus, <- sum_minus. apply sum_ext. intros. apply dot_mix. Qed.
Lemma times_mix d x a A B : times d x (mix a A B) = fun k => a * times d x A k + (1 - a) * times d x B k.
Proof. extensionality k. unfold times, mix. induction d; simpl; lra. Qed.

Lemma hinge_convex a u v : 0 <= a <= 1 -> Rmax 0 (a * u + (1 - a) * v) <= a * Rmax 0 u + (1 - a) * Rmax 0 v.
Proof. intros. cases; nra. Qed.

(** If r > 0, ⟨A, W⟩ - r ‖W‖² is at most ‖A‖² / 4r. *)
Lemma young n u w r : 0 < r -> dot n u w - r * dot n w w <= dot n u u / (4 * r).
Proof.
  intros H. pose proof (dot_nonneg n (fun k => 1 * u k + (- 2 * r) * w k)) as E. rewrite dot_square in E.
  apply le_div; lra.
Qed.
Lemma young_matrix d m A W r : 0 < r -> pairing d m A W - r * squares d m W <= squares d m A / (4 * r).
Proof.
  intros H. unfold pairing, squares, Rdiv. rewrite <- sum_scal, <- sum_minus, <- sum_scal_r.
  apply sum_le. intros. now apply young.
Qed.

(** The objective grows quadratically away from a minimiser. *)
Lemma growth G mu best W t : strongly_convex G mu -> (forall W t, attains G W t -> optimum G <= t) ->
  minimiser G best -> attains G W t -> mu * squares (height G) (width G) (gap W best) <= t - optimum G.
Proof.
  intros convex least Hbest HW. set (x := mu * _). pose proof (least _ _ HW).
  assert (step : forall a, 0 < a <= 1 -> (1 - a) * x <= t - optimum G).
  { intros a Ha. apply (Rmult_le_reg_l a); [lra|]. apply le_epsilon. intros eps (t' & Ht' & near)%Hbest.
    destruct (convex a W best t t') as (u & Hu%least & below); auto; [lra|]. fold x in below.
    apply least in Ht'. nra. }
  apply Rnot_lt_le. intros far. pose (a := (x - (t - optimum G)) / (2 * x)).
  assert (a * x = (x - (t - optimum G)) / 2) by (unfold a; field; lra). specialize (step a). nra.
Qed.

Section Claims.
  Context {p : precision} (M : model).

  Definition judge (net : interval) verdict :=
    keys verdict ["candidate"; "tol"; "within"]%string [] ;;
    above_zero verdict.["tol"] ;; a_flag verdict.["within"] ;;
    value <- objective_at M verdict.["candidate"] ;;
    a <- candidate_dual M verdict.["candidate"] ;;
    let tol := num_of verdict.["tol"] in
    let excess := (value - exact (one + tol) * net)%I in
    let deficit := (exact (one - tol) * net - dual_value a)%I in
    require (if flag verdict.["within"]
             then surely_le0 excess || surely_feasible a && surely_le0 deficit
             else surely_gt0 excess && (surely_infeasible a || surely_gt0 deficit)) "verdict".

  Definition check_radius (mu spread : num) radius :=
    a_number radius ;; let rho := num_of radius in expect (zero <=? rho)%num "sign" ;;
    require ((zero <? mu) && (spread <=? mu * (rho * rho)))%num "radius".

  Definition reaches (lower : num) I := match I with Between a _ => (lower <=? a)%num | _ => false end.
  Definition stays (upper : num) I := match I with Between _ b => (b <=? upper)%num | _ => false end.

  Definition establish file :=
    let witness := file.["witness"] in
    let lower := num_of file.["lower"] in let upper := num_of file.["upper"] in
    keys witness ["point"; "dual"]%string ["factors"%string] ;;
    below <- lower_bound M witness.["point"] witness.["dual"] ;;
    above <- objective_at M witness.["point"] ;;
    mu <- modulus M witness ;;
    require (reaches (lower - offset M) (ipos below)) "lower" ;;
    require (stays (upper - offset M) above) "upper" ;;
    if_present file.["radius"] (check_radius mu (upper - lower)) ;;
    if_present file.["verdict"] (judge (hull (ipos below) above)).

  Context G (HM : sound M G).

  Lemma judge_sound net verdict u : optimum G - constant_part G ∈ net -> judge net verdict = Done u ->
    let near := within G verdict.["candidate"] (number verdict.["tol"]) in
    if flag verdict.["within"] then near else ~ near.
  Proof.
    intros Hnet H. unfold judge in H. steps H.
    destruct (objective_sound _ _ HM _ _ E2) as ((t & Ht & It) & s & Is & Hs).
    destruct (candidate_sound _ _ HM _ _ E3) as (v & Iv & yes & no).
    set (tol := number verdict.["tol"]). set (o := optimum G - constant_part G) in *. unfold within. fold o.
    destruct (flag _); simpl.
    - apply orb_prop in H as [H|[Hf H]%andb_prop]; [left; exists t|right; exists v]; split; auto.
      + apply (surely_le0_in (t - constant_part G - (1 + tol) * o)) in H; [lra|enclose].
      + apply (surely_le0_in ((1 - tol) * o - v)) in H; [lra|enclose].
    - apply andb_prop in H as [far H]. apply (surely_gt0_in (s - (1 + tol) * o)) in far; [|enclose].
      intros [(t' & Ht'%Hs & ?)|(t' & [Hi ->]%no & ?)]; [lra|]. rewrite Hi in H.
      apply (surely_gt0_in ((1 - tol) * o - v)) in H; [lra|enclose].
  Qed.

  Lemma establish_sound file u : establish file = Done u -> claims file G.
  Proof.
    intros H. unfold establish in H. steps H.
    destruct (lower_sound _ _ HM _ _ _ E0) as (s & Is%ipos_in & Hs).
    destruct (objective_sound _ _ HM _ _ E1) as ((t & Ht%(costs_attain _ _ HM) & It) & _).
    assert (between : forall W t, attains G W t -> Rmax 0 s + constant_part G <= optimum G <= t).
    { intros W t' HW. apply (optimum_between _ _ HM _ W); auto. intros W' t'' H'.
      pose proof (Hs _ _ H'). pose proof (never_negative _ _ HM _ _ H'). cases; lra. }
    pose proof (between _ _ Ht) as B.
    assert (number file.["lower"] <= optimum G /\ t <= number file.["upper"]) as [Hl Hu].
    { destruct (ipos below), above; try easy. simpl in E3, E4, Is, It. facts. rewrite (offset_is _ _ HM) in *. lra. }
    split; [unfold bounds; lra|]. split.
    { split; [intros v [W HW]; apply (between W v HW)|]. intros v Hv. apply (optimum_between _ _ HM v _ _ Ht). eauto. }
    unfold if_present in *. split; intros Hp; rewrite Hp in *.
    - unfold check_radius in E5. steps E5. facts. apply (modulus_sound _ _ HM) in E2.
      assert (grows := fun best W t => growth G _ best W t E2 (fun W t H => proj2 (between W t H))).
      intros best Hbest. split.
      + apply sqrt_le_of; auto. specialize (grows _ _ _ Hbest Ht). apply (Rmult_le_reg_l mu); auto. unfold gap in grows. lra.
      + intros other Hother. apply sqrt_neg_0, (Rmult_le_reg_l mu); auto. apply le_epsilon.
        intros eps (t' & Ht' & ?)%Hother. specialize (grows _ _ _ Hbest Ht'). unfold gap in grows. lra.
    - eapply judge_sound, H. eapply hull_in; eauto. lra.
  Qed.
End Claims.
