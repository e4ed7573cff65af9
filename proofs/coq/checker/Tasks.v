(** The multi-task problem in a file is a sum of terms, one for each row of positive weight. *)

From Reference.checker Require Export Linear.

Section Tasks.
  Context (p : json).
  Notation n := (rows_in p).
  Notation is word := (says p.["loss"] word).

  Definition multinomial :=
    negb (existsb (says p.["loss"]) ["squared"; "huber"; "poisson"; "logistic"; "hinge"; "squared_hinge"]%string).
  Definition loss_in K (y : num) (class : nat) :=
    let sign := if (class =? 0)%nat then of_Z (-1) else one in
    if is "squared" then Squared y else if is "huber" then Huber (num_of p.["delta"]) y
    else if is "poisson" then Poisson y else if is "logistic" then Logistic sign
    else if is "hinge" then Hinge sign else if is "squared_hinge" then SquaredHinge sign
    else Softmax K (one_hot class).

  Definition limit_in side j k :=
    match repeated (repeated side k) j with Absent | Null => None | a => Some (entry_of a) end.
  Definition regulariser_in T K := {|
    features := features_in p; groups := T; outputs := K;
    trace_squared := num_of p.["trace_squared"]; trace := num_of p.["trace"]; ridge := num_of p.["ridge"];
    l21_squared := num_of p.["l21_squared"]; l21 := num_of p.["l21"]; l1 := num_of p.["l1"];
    graph := num_of p.["graph"];
    edges := map (fun e => (index (item e 0), index (item e 1), num_of (item e 2))) (items p.["edges"]);
    shared := if present p.["shared"] then Some (num_of p.["shared"]) else None; boxed := present p.["bounds"];
    at_least := limit_in (item p.["bounds"] 0); at_most := limit_in (item p.["bounds"] 1) |}.

  Definition terms_in K (task class : nat -> nat) : list term :=
    let members := group (map (fun i => (task i, i)) (seq 0 n)) in
    let divisor := cache (fun t => if flag p.["task_mean"] then ntotal (members t) (weight_in p) else one) in
    map (fun i => {| row := i; column := fun k => (task i * K + k)%nat;
                     weight := num_of p.["loss_scale"] * weight_in p i / divisor (task i);
                     loss_is := loss_in K (num_of (item p.["y"] i)) (class i) |})
        (filter (fun i => negb (is_zero (weight_in p i))) (seq 0 n)).

  Definition one_or (full : nat) j := a_list j ;; expect ((count j =? 1) || (count j =? full))%nat "shape".
  Definition check_options T K :=
    each_of ["trace_squared"; "trace"; "ridge"; "l21_squared"; "l21"; "l1"; "graph"]%string
            (fun key => if_present p.[key] not_negative) ;;
    if_present p.["delta"] above_zero ;; above_zero p.["loss_scale"] ;; if_present p.["shared"] above_zero ;;
    a_flag p.["task_mean"] ;; a_flag p.["intercept"] ;; if_present p.["edges"] a_list ;;
    affordable (200 * Z.of_nat (count p.["edges"]) * Z.of_nat K) ;;
    every p.["edges"] (fun e => a_list_of 3 e ;; an_index T (item e 0) ;; an_index T (item e 1) ;; above_zero (item e 2)) ;;
    if_present p.["bounds"] (a_list_of 2) ;;
    every p.["bounds"] (fun side => one_or (T * K) side ;; every side (fun r =>
      one_or (features_in p) r ;; every r (fun a => match a with Null => pass | _ => an_entry a end))).

  Definition read_tasks {prec : precision} : result model :=
    a_name ["squared"; "huber"; "poisson"; "logistic"; "hinge"; "squared_hinge"; "multinomial"]%string p.["loss"] ;;
    rows <- read_data p (provided (is "huber") ["delta"%string] ++
      ["y"; "tasks"; "loss"; "loss_scale"; "task_mean"; "intercept"; "trace_squared"; "trace"; "ridge"]%string)
      ["l21_squared"; "l21"; "l1"; "graph"; "edges"; "shared"; "bounds"; "rows"]%string ;;
    a_list_of n p.["y"] ;; a_list_of n p.["tasks"] ;; some_labels p.["tasks"] ;;
    (if regression p then every p.["y"] (if is "poisson" then not_negative else a_number) else some_labels p.["y"]) ;;
    let classes := if regression p then [] else distinct (map label_of (items p.["y"])) in
    expect (regression p || if multinomial then 2 <=? length classes else length classes =? 2)%nat "classes" ;;
    let names := distinct (map label_of (items p.["tasks"])) in
    let T := length names in let K := if multinomial then length classes else 1%nat in
    small n K ;; check_options T K ;;
    let class := table n (fun i => position classes (label_of (item p.["y"] i))) in
    expect (negb multinomial || all n (fun i => class i <? K)%nat) "classes" ;;
    let g := regulariser_in T K in expect (coercive g || negb (present p.["shared"])) "penalty" ;;
    linear_model p rows g (terms_in K (table n (fun i => position names (label_of (item p.["tasks"] i)))) class)
                 (flag p.["intercept"]) (is "squared").

  (** * It is the program of Spec.v *)

  Notation P := (multitask_of p).
  Notation g := (regulariser_in (Multitask.T P) (Multitask.K P)).

  Lemma limit_in_is side j k : limit side j k = option_map val (limit_in side j k).
  Proof. unfold limit, limit_in. destruct (repeated _ j); cbn [option_map]; now vals. Qed.
  Lemma in_box_feasible W : in_box g W <-> Multitask.feasible P W.
  Proof.
    assert (E : forall side j k (Q : R -> Prop),
      (forall a, limit_in side j k = Some a -> Q a) <-> (forall a, limit side j k = Some a -> Q a)).
    { intros. rewrite limit_in_is. destruct (limit_in side j k); simpl; split; intros H ? [= <-]; auto. }
    split; intros H j k Hj Hk; destruct (H j k Hj Hk); split;
      solve [now apply (E _ j k (fun a => a <= W j k))|now apply (E _ j k (fun a => W j k <= a))].
  Qed.

  Lemma real_weights_are : real_weights g = weights_of p.
  Proof.
    unfold real_weights, weights_of. cbn [regulariser_in trace_squared trace ridge l21_squared l21 l1 graph edges].
    rewrite !val_num_of, map_map. f_equal. apply map_ext. intros. cbn [fst snd]. now vals.
  Qed.

  Lemma outputs_are : Multitask.K P
    = if multinomial then length (if regression p then [] else distinct (map label_of (items p.["y"]))) else 1%nat.
  Proof.
    unfold Multitask.K, multinomial. cbn [multitask_of Multitask.loss_is Multitask.y]. unfold loss_of, targets_of, regression.
    cbn [existsb]. repeat (destruct (says _ _); [reflexivity|]). reflexivity.
  Qed.

  Lemma loss_in_is i z : (i < count p.["y"])%nat ->
    let class := position (if regression p then [] else distinct (map label_of (items p.["y"]))) (label_of (item p.["y"] i)) in
    (multinomial = true -> (class < Multitask.K P)%nat) ->
    loss_value (loss_in (Multitask.K P) (num_of (item p.["y"] i)) class) z = Multitask.loss_at P i z.
  Proof.
    intros Hi. unfold Multitask.loss_at, Multitask.class, Multitask.target. generalize (Multitask.K P). intros K.
    cbn [multitask_of Multitask.loss_is Multitask.y]. unfold targets_of. rewrite nth_items by auto.
    unfold loss_in, loss_of, regression, multinomial. cbn [existsb].
    do 3 (destruct (says _ _); [cbn [orb loss_value value]; now vals|]). cbn [orb].
    do 3 (destruct (says _ _); [cbn [loss_value]; case_if; now vals|]). auto using one_hot_loss.
  Qed.

  Lemma read_tasks_sound {prec : precision} M : read_tasks = Done M -> sound M (multitask_program P).
  Proof.
    unfold read_tasks. intros H. steps H. rewrite <- outputs_are in *. apply a_list_of_done in E1, E2.
    change (length (distinct (map label_of (items p.["tasks"])))) with (Multitask.T P) in H.
    eapply linear_sound in H; [exact H|apply (read_data_done _ _ _ _ E0)|]. clear H. set (terms := terms_in _ _ _).
    assert (same : forall W b v, linear p g terms (flag p.["intercept"]) W b v = Multitask.objective P W b v).
    { intros W b v. unfold linear, Multitask.objective. f_equal.
      2:{ unfold penalty, shared_cost, own_part. rewrite real_weights_are. cbn [regulariser_in shared multitask_of Multitask.shared].
          destruct (present p.["shared"]); [now vals|apply Rplus_0_l]. }
      assert (task : forall i, (i < n)%nat ->
        Multitask.task P i = position (distinct (map label_of (items p.["tasks"]))) (label_of (item p.["tasks"] i))).
      { intros. unfold Multitask.task. cbn [multitask_of Multitask.tasks]. now rewrite nth_items by lia. }
      unfold terms, terms_in, table, cache. rewrite total_map, total_filter, total_seq. apply sum_ext. intros i Hi.
      unfold Multitask.weight. change (row_weight P) with (row_weight (data_of p)). rewrite <- val_weight_in.
      destruct (is_zero_spec (weight_in p i)) as [->|_]; cbn [negb]; [lra|]. unfold term_cost. cbn [weight loss_is row column].
      change (n_rows P) with n in Hi. rewrite <- task, loss_in_is; [|lia| |auto].
      2:{ intros Hm. rewrite Hm in E8. apply Nat.ltb_lt, (all_true _ _ E8 i Hi). }
      f_equal. rewrite val_div, val_mul, val_num_of. f_equal. cbn [multitask_of Multitask.task_mean].
      destruct (flag p.["task_mean"]); vals; auto. rewrite group_by, total_filter, total_seq. apply sum_ext. intros i' Hi'.
      rewrite <- task by auto. now vals. }
    clearbody terms. split; try easy.
    - intros W t. cbn [attains multitask_program]. setoid_rewrite same. now setoid_rewrite in_box_feasible.
    - intros point t. cbn [costs multitask_program]. setoid_rewrite same. now setoid_rewrite in_box_feasible.
    - intros s W t (b & v & Ht) H. apply infimum_between; [eauto|]. intros t' (W' & Ht'). eapply H, Ht'.
  Qed.
End Tasks.
