(** Refusals, the rules on a file's form, and its numbers and matrices. *)

From Coq Require Export String.
From Reference Require Export Claims.
From Reference.checker Require Export Tables.
From Coq Require Export List.

(** A refusal names a rule of docs/proof-files.md. *)
Inductive refusal := Rejected (rule : string) | Unreadable (rule : string).
Inductive result A := Done (a : A) | Refused (why : refusal).
Arguments Done {A}.
Arguments Refused {A}.

Definition bind {A B} (r : result A) (next : A -> result B) :=
  match r with Done a => next a | Refused why => Refused why end.
Notation "x <- a ;; b" := (bind a (fun x => b)) (at level 61, a at next level, right associativity).
Notation "a ;; b" := (bind a (fun _ : unit => b)) (at level 61, right associativity).
Notation pass := (Done tt).
Definition require (holds : bool) rule := if holds then pass else Refused (Rejected rule).
Definition expect (holds : bool) rule := if holds then pass else Refused (Unreadable rule).
Definition each n (f : nat -> result unit) := loop n (fun k r => r ;; f k) pass.
Definition each_of {A} (l : list A) (f : A -> result unit) := fold_left (fun r a => r ;; f a) l pass.

Lemma bind_done {A B} (r : result A) next (b : B) :
  bind r next = Done b -> exists a, r = Done a /\ next a = Done b.
Proof. destruct r; [eauto|discriminate]. Qed.
Lemma require_done c rule u : require c rule = Done u -> c = true.
Proof. now destruct c. Qed.
Lemma expect_done c rule u : expect c rule = Done u -> c = true.
Proof. now destruct c. Qed.
Lemma each_done n f u : each n f = Done u -> forall k, (k < n)%nat -> f k = pass.
Proof.
  destruct u. intros H. apply (loop_all (fun r => r = pass) (fun k => f k = pass)) in H; [tauto|].
  intros k [[]|]; [auto|discriminate].
Qed.
Lemma each_of_done {A} (l : list A) f u : each_of l f = Done u -> forall a, In a l -> f a = pass.
Proof.
  unfold each_of. revert u. induction l as [|b l IH] using rev_ind; [easy|]. intros [].
  rewrite fold_left_app. intros (u & H & Hb)%bind_done a [|[<-|[]]]%in_app_or; eauto.
Qed.
Lemma done_done {A} (a b : A) : Done a = Done b -> a = b.
Proof. congruence. Qed.

(** Take apart the hypothesis that a sequence of steps came to its end. *)
Ltac steps H := cbv beta zeta in H; lazymatch type of H with
  | @bind unit _ _ _ = Done _ =>
    let E := fresh "E" in apply bind_done in H; destruct H as ([] & E & H); steps E; steps H
  | bind _ (fun name => _) = Done _ =>
    let E := fresh "E" in let x := fresh name in
    apply bind_done in H; destruct H as (x & E & H); steps E; steps H
  | require _ _ = Done _ => apply require_done in H
  | expect _ _ = Done _ => apply expect_done in H
  | Done _ = Done _ => apply done_done in H
  | _ => idtac
  end.

(** * Form *)

Definition among (key : string) := existsb (String.eqb key).
Definition keys j (required optional : list string) :=
  match j with
  | Object l => expect (forallb (fun key => present j.[key]) required
                        && forallb (fun f => among (fst f) required || among (fst f) optional) l) "keys"
  | _ => Refused (Unreadable "type")
  end.
Definition provided {A} (c : bool) (l : list A) := if c then l else [].
Definition if_present j (check : json -> result unit) := if present j then check j else pass.

Definition is_list j := match j with Items _ _ => true | _ => false end.
Definition is_text j := match j with Text _ _ => true | _ => false end.
Definition a_list j := expect (is_list j) "type".
Definition a_list_of n j := a_list j ;; expect (count j =? n)%nat "shape".
Definition every j (check : json -> result unit) := each (count j) (fun k => check (item j k)).
Definition a_flag j := expect (match j with Boolean _ => true | _ => false end) "type".
Definition a_name (names : list string) j := expect (existsb (says j) names) "name".
Definition a_whole (start stop : Z) j :=
  expect (match j with Integer z => (start <=? z) && (z <? stop) | _ => false end)%Z "index".
Definition an_index (stop : nat) := a_whole 0 (Z.of_nat stop).

Lemma an_index_done stop j u : an_index stop j = Done u -> (index j < stop)%nat.
Proof. intros H%expect_done. destruct j; try easy. simpl. lia. Qed.
Lemma every_done j f u : every j f = Done u -> forall e, In e (items j) -> f e = pass.
Proof. intros H e (k & <- & Hk%in_seq)%in_map_iff. apply (each_done _ _ _ H). lia. Qed.

(** Limits only refuse. They are those of verifier.py that this checker needs too. *)
Definition small (a b : nat) := expect (Z.of_nat a * Z.of_nat b <=? 25000000)%Z "size".
Definition affordable (steps : Z) := expect (steps <=? 2000000000)%Z "work".

(** * Numbers *)

Definition longest := (10 ^ 40)%Z.
Definition a_number j := expect
  match j with Integer z => (Z.abs z <? longest)%Z | Float _ | Text _ (Some _) => true | _ => false end
  "number".
Definition an_entry j := if is_list j then every j a_number else a_number j.
Definition num_of j := of_Q (rational j).
Definition entry_of j := match j with Items n f => nsum n (fun k => num_of (f k)) | _ => num_of j end.

Definition short j := expect (Z.log2 (Zpos (Qden (rational j))) <? 6000)%Z "size".
Definition not_negative j := a_number j ;; expect (zero <=? num_of j)%num "sign" ;; short j.
Definition above_zero j := a_number j ;; expect (zero <? num_of j)%num "sign" ;; short j.

Lemma val_num_of j : val (num_of j) = number j.
Proof. apply val_Q. Qed.
Lemma val_entry_of j : val (entry_of j) = entry j.
Proof. destruct j; try apply val_num_of. simpl. vals. apply sum_ext. intros. apply val_num_of. Qed.
#[export] Hint Rewrite val_num_of val_entry_of : val.
#[global] Opaque num_of entry_of.

Lemma not_negative_done j u : not_negative j = Done u -> 0 <= number j.
Proof. unfold not_negative. intros H. steps H. now facts. Qed.
Lemma above_zero_done j u : above_zero j = Done u -> 0 < number j.
Proof. unfold above_zero. intros H. steps H. now facts. Qed.

Definition some_labels j :=
  let texts := is_text (item j 0) in
  expect (all (count j) (fun k => Bool.eqb (is_text (item j k)) texts)) "labels" ;;
  if texts then pass else every j a_number.
Definition rows_of_marks j :=
  every j (fun r => a_list_of (count (item j 0)) r ;; every r (an_index 2)).

(** * Matrices *)

Definition nmatrix := nat -> nat -> num.
Definition reals (A : nmatrix) : matrix := fun r c => A r c.
Definition flip (A : nmatrix) : nmatrix := fun r c => A c r.
Definition table2 h w (A : nmatrix) : nmatrix := table h (fun r => table w (A r)).

Definition a_dense h w j := a_list_of h j ;; every j (fun r => a_list_of w r ;; every r an_entry).
Definition read_dense h w j : result nmatrix :=
  a_dense h w j ;; Done (table2 h w (fun r c => entry_of (item (item j r) c))).
(** A matrix with a row for each of d features, which the file holds transposed. *)
Definition read_transposed d m j : result nmatrix := A <- read_dense m d j ;; Done (flip A).

Lemma read_dense_done h w j A : read_dense h w j = Done A -> reals A = dense j.
Proof. unfold read_dense. intros H. steps H. subst. extensionality r. extensionality c. apply val_entry_of. Qed.
Lemma read_transposed_done d m j A : read_transposed d m j = Done A -> reals A = transposed j.
Proof.
  intros (B & E & <-%done_done)%bind_done. unfold transposed. now rewrite <- (read_dense_done _ _ _ _ E).
Qed.

Definition sparse_row (w : nat) r : spvec :=
  let columns := item r 0 in let entries := item r 1 in
  merged (seq 0 (count columns)) (fun k =>
    let c := index (item columns k) in provided (c <? w)%nat [(c, entry_of (item entries k))]).
Definition read_sparse h w j : result (nat -> spvec) :=
  a_list_of h j ;;
  every j (fun r => a_list_of 2 r ;; a_list (item r 1) ;; every (item r 1) an_entry ;;
                    a_list_of (count (item r 1)) (item r 0) ;; every (item r 0) (an_index w)) ;;
  let rows := table h (fun i => sparse_row w (item j i)) in
  expect (all h (fun i => length (rows i) =? count (item (item j i) 0))%nat) "repeat" ;;
  Done rows.

Lemma read_sparse_done h w j rows :
  read_sparse h w j = Done rows -> forall i, represents (rows i) w (sparse j i).
Proof.
  unfold read_sparse. intros H i f. steps H. subst. unfold table, sparse_row, sparse. cbv zeta.
  rewrite against_merged, total_seq, dot_sum. apply sum_ext. intros k _.
  generalize (index (item (item (item j i) 0) k)). intros c. unfold provided, against. case_if; simpl.
  - vals. rewrite Rplus_0_r, <- (sum_delta w c (fun c => _ * f c)) by auto. apply sum_ext. intros. case_if; lra.
  - symmetry. apply sum_zero. intros. case_if; [lia|lra].
Qed.

(** * What every problem has *)

Notation rows_in p := (count (listing p)).
Notation features_in p := (index p.["n_features"]).
Definition weight_in p i :=
  if present p.["sample_weight"] then num_of (item p.["sample_weight"] i) else one.
Lemma val_weight_in p i : val (weight_in p i) = row_weight (data_of p) i.
Proof. unfold weight_in. simpl. case_if; now vals. Qed.
#[export] Hint Rewrite val_weight_in : val.

Definition read_data p (required optional : list string) : result (nat -> spvec) :=
  keys p (["model"; "n_features"; "X"]%string ++ required) ("sample_weight"%string :: optional) ;;
  a_whole 0 (2 ^ 62) p.["n_features"] ;;
  rows <- read_sparse (count p.["X"]) (features_in p) p.["X"] ;;
  if_present p.["rows"] (fun r => a_list r ;; every r (an_index (count p.["X"]))) ;;
  expect ((0 <? features_in p) && (0 <? rows_in p))%nat "empty" ;;
  if_present p.["sample_weight"] (a_list_of (rows_in p)) ;;
  if_present p.["sample_weight"] (fun c => each (rows_in p) (fun i => not_negative (item c i))) ;;
  Done (table (rows_in p) (fun i => rows (named_row p i))).

Record reads p (rows : nat -> spvec) : Prop := {
  rows_represent : forall i, represents (rows i) (features_in p) (X (data_of p) i);
  weights_nonneg : forall i, (i < rows_in p)%nat -> 0 <= row_weight (data_of p) i }.

Lemma read_data_done p required optional rows : read_data p required optional = Done rows -> reads p rows.
Proof.
  unfold read_data. intros H. steps H. subst. split; [intros i; exact (read_sparse_done _ _ _ _ E1 (named_row p i))|].
  intros i Hi. simpl. unfold if_present in E5. case_if; [|lra].
  eapply not_negative_done, (each_done _ _ _ E5), Hi.
Qed.
