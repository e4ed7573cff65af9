(** What a proof file claims, about which program of Spec.v. docs/proof-files.md is this in words.

    Nothing here checks a file. A part that is missing or of the wrong kind is read as 0, as false or
    as empty, which is the default of most optional keys. An unknown name is read as the last choice.
    The checker refuses a missing required key, a wrong kind and an unknown name, but that it does
    so is tested and is no part of the theorem. *)

From Coq Require Import String QArith Reals Bool List.
From Reference Require Import Spec.
Import ListNotations.
Local Open Scope R_scope.
Export (coercions) Labeling Fridge Multitask Weighted.

(** * JSON *)

Inductive json :=
| Absent | Null | Boolean (b : bool) | Integer (z : Z) | Float (q : Q)
| Text (s : string) (spelt : option Q)  (* With the number that it spells, if any. *)
| Items (n : nat) (item : nat -> json)
| Object (fields : list (string * json)).

Definition field (j : json) (key : string) :=
  match j with
  | Object l => match find (fun f => String.eqb (fst f) key) l with Some f => snd f | _ => Absent end
  | _ => Absent
  end.
Notation "j .[ key ]" := (field j key) (at level 2, left associativity, format "j .[ key ]").
Definition count j := match j with Items n _ => n | _ => O end.
Definition item j k := match j with Items _ f => f k | _ => Absent end.
Definition items j := map (item j) (seq 0 (count j)).

Definition present j := match j with Absent => false | _ => true end.
Definition flag j := match j with Boolean b => b | _ => false end.
Definition says j (word : string) := match j with Text s _ => String.eqb s word | _ => false end.
Definition index j := match j with Integer z => Z.to_nat z | _ => O end.
Definition rational j : Q :=
  match j with Integer z => inject_Z z | Float q | Text _ (Some q) => q | _ => 0%Q end.
Definition number j := Q2R (rational j).
Definition entry j := match j with Items n f => \sum_(k < n) number (f k) | _ => number j end.
Definition label_of j := match j with Text s _ => Name s | _ => Numeral (rational j) end.

Definition dense j : matrix := fun r c => entry (item (item j r) c).
Definition transposed j : matrix := fun r c => dense j c r.
Definition sparse j : matrix := fun r c =>
  let columns := item (item j r) 0 in let entries := item (item j r) 1 in
  \sum_(k < count columns) (if (index (item columns k) =? c)%nat then entry (item entries k) else 0).
Definition marks L j : labels := map (fun l => index (item j l) =? 1)%nat (seq 0 L).

(** * The problem in a file *)

(** With "rows", row i of the problem is the row of "X" that its entry i names. *)
Definition listing p := if present p.["rows"] then p.["rows"] else p.["X"].
Definition named_row p i := if present p.["rows"] then index (item p.["rows"] i) else i.

Definition data_of p := {|
  n_rows := count (listing p); n_features := index p.["n_features"];
  X := fun i => sparse p.["X"] (named_row p i);
  row_weight := fun i =>
    if present p.["sample_weight"] then number (item p.["sample_weight"] i) else 1 |}.

Definition n_labels p := count (item p.["Y"] 0).
Definition label_sets p i := marks (n_labels p) (item p.["Y"] i).
Definition similarity_of p := if says p.["similarity"] "cosine" then Cosine else Dice.
Definition rivalry_of p := if says p.["rivals"] "neighbors" then Labeling.Neighbors else Labeling.All.

Definition labeling_of p := {|
  Labeling.given := data_of p; Labeling.L := n_labels p; Labeling.Y := label_sets p;
  Labeling.C := number p.["C"]; Labeling.kind := similarity_of p;
  Labeling.rivals_are := rivalry_of p |}.

Definition fridge_of p := {|
  Fridge.given := data_of p; Fridge.L := n_labels p; Fridge.Y := label_sets p;
  Fridge.ridge := number p.["ridge"] |}.

Section Multitask.
  Import Multitask.
  Definition loss_of p :=
    let is := says p.["loss"] in
    if is "squared"%string then Squared else if is "huber"%string then Huber (number p.["delta"])
    else if is "poisson"%string then Poisson else if is "logistic"%string then Logistic
    else if is "hinge"%string then Hinge else if is "squared_hinge"%string then SquaredHinge
    else Multinomial.
  Definition regression p := existsb (says p.["loss"]) ["squared"; "huber"; "poisson"]%string.
  Definition targets_of p :=
    map (if regression p then fun j => Numeral (rational j) else label_of) (items p.["y"]).

  (** A side of the bounds has a row for each column k of W. A single row or entry repeats. *)
  Definition repeated j k := item j (if (count j =? 1)%nat then O else k).
  Definition limit side j k :=
    match repeated (repeated side k) j with Absent | Null => None | a => Some (entry a) end.

  Definition weights_of p := {|
    trace_squared := number p.["trace_squared"]; trace := number p.["trace"];
    l21_squared := number p.["l21_squared"]; l21 := number p.["l21"]; l1 := number p.["l1"];
    ridge := number p.["ridge"]; graph := number p.["graph"];
    edges := map (fun e => (index (item e 0), index (item e 1), number (item e 2)))
                 (items p.["edges"]) |}.

  Definition multitask_of p := {|
    given := data_of p; y := targets_of p; tasks := map label_of (items p.["tasks"]);
    loss_is := loss_of p; loss_scale := number p.["loss_scale"];
    task_mean := flag p.["task_mean"]; intercept := flag p.["intercept"];
    penalties := weights_of p;
    shared := if present p.["shared"] then Some (number p.["shared"]) else None;
    at_least := limit (item p.["bounds"] 0); at_most := limit (item p.["bounds"] 1) |}.
End Multitask.

Section Weighted.
  Import Weighted.
  (** A row's entry of "tasks" is one label, or marks for the labels 0, 1, ... *)
  Definition numbered (l : nat) := Numeral (inject_Z (Z.of_nat l)).
  Definition tasks_of j :=
    match j with
    | Items n mark => map numbered (filter (fun l => index (mark l) =? 1)%nat (seq 0 n))
    | _ => [label_of j]
    end.
  Definition tree_of p := {|
    task_labels := match item p.["tasks"] 0 with
                   | Items n _ => map numbered (seq 0 n) | _ => map label_of (items p.["tasks"])
                   end;
    parents := map (fun e => (label_of (item e 0), label_of (item e 1))) (items p.["parents"]) |}.

  Definition weighted_of p := {|
    given := data_of p; y := map label_of (items p.["y"]);
    tasks := fun i => tasks_of (item p.["tasks"] i); hierarchy := tree_of p; lam := number p.["lam"];
    model_is := if says p.["penalty"] "stl" then STL
                else if says p.["penalty"] "mtrl" then MTRL else MTFL |}.
End Weighted.

(** * The points in a file *)

(** What the claims need to know of a program. *)
Record program := {
  height : nat; width : nat;       (* The shape of W. *)
  optimum : R;
  attains : matrix -> R -> Prop;   (* W is feasible, and has this objective at some b and v. *)
  constant_part : R;               (* What all-zero rows add to MML's objective. *)
  W_of : json -> matrix;           (* A point's W. *)
  costs : json -> R -> Prop;       (* A point is feasible, and has this objective at some v. *)
  as_dual : json -> R -> Prop }.   (* It is feasible for MML's dual, and has this value of eq. (5). *)

Definition multitask_program (P : Multitask.problem) :=
  let attains W b t := exists v, Multitask.feasible P W /\ t = Multitask.objective P W b v in {|
  height := n_features P; width := Multitask.T P * Multitask.K P; optimum := Multitask.optimum P;
  attains := fun W t => exists b, attains W b t; constant_part := 0;
  W_of := fun point => transposed point.["W"];
  costs := fun point => attains (transposed point.["W"]) (fun c => entry (item point.["intercept"] c));
  as_dual := fun _ _ => False |}.

Definition weighted_program (P : Weighted.problem) := {|
  height := n_features P; width := Weighted.columns P; optimum := Weighted.optimum P;
  attains := fun W t => t = Weighted.objective P W; constant_part := 0;
  W_of := fun point => transposed point.["W"];
  costs := fun point t => t = Weighted.objective P (transposed point.["W"]);
  as_dual := fun _ _ => False |}.

(** A file writes vectors of F-space as sums of vectors ψ(s, l) with these inner products. *)
Definition kernel kind (s t : nat) :=
  match kind with Dice => 2 / (INR s + INR t) | Cosine => 1 / sqrt (INR s * INR t) end.
Definition frame kind L m (psi : nat -> nat -> vector) :=
  forall s t l l', (1 <= s <= L -> 1 <= t <= L -> l < L + 2 -> l' < L + 2 ->
  dot m (psi s l) (psi t l') = if l =? l' then kernel kind s t else 0%R)%nat.

Section FSpace.
  Context (p : json) (m : nat) (psi : nat -> nat -> vector).
  Let L := n_labels p.
  Let D := data_of p.

  Definition phi (A : labels) : vector := fun k =>
    if (size A =? 0)%nat then psi 1 L k
    else \sum_(l < L) (if nth l A false then psi (size A) l k else 0).
  Definition vectors j : matrix := fun r k =>
    \sum_(c < L * (L + 2)) sparse j r c * psi (c / (L + 2) + 1) (c mod (L + 2)) k.
  Definition spanned (u : matrix) : matrix := fun j k => \sum_(i < n_rows D) X D i j * u i k.

  (** A multiplier is [i, the labels of ω, β], and its α is β ‖φ(L_i) - φ(ω)‖. *)
  Definition row_of e := index (item e 0).
  Definition rival_of e : labels :=
    let listed := map index (items (item e 1)) in map (fun l => existsb (Nat.eqb l) listed) (seq 0 L).
  Definition difference e : vector := fun k => phi (label_sets p (row_of e)) k - phi (rival_of e) k.
  Definition alpha e := entry (item e 2) * norm m (difference e).
  Definition pulls multipliers : matrix := fun i k =>
    \sum_(e in items multipliers) (if (row_of e =? i)%nat then entry (item e 2) * difference e k else 0).

  Definition fspace_W point : matrix :=
    if present point.["multipliers"] then spanned (pulls point.["multipliers"])
    else if present point.["samples"] then spanned (vectors point.["samples"])
    else vectors point.["features"].

  Definition fridge_program := let P := fridge_of p in {|
    height := n_features D; width := m; optimum := Fridge.optimum P m phi;
    attains := fun W t => t = Fridge.objective P m phi W; constant_part := 0; W_of := fspace_W;
    costs := fun point t => t = Fridge.objective P m phi (fspace_W point);
    as_dual := fun _ _ => False |}.

  Definition blank i := if Req_EM_T (dot (n_features D) (X D i) (X D i)) 0 then true else false.
  Definition ceiling i w :=
    if negb (blank i) && Labeling.is_rival (rivalry_of p) (label_sets p i) w
    then number p.["C"] * row_weight D i else 0.
  Definition in_range multipliers :=
    forall e, In e (items multipliers) -> 0 <= alpha e <= ceiling (row_of e) (rival_of e).
  Definition eq5 multipliers :=
    \sum_(e in items multipliers) alpha e - squares (n_features D) m (spanned (pulls multipliers)) / 2.

  Definition labeling_program := let P := labeling_of p in {|
    height := n_features D; width := m; optimum := Labeling.optimum P m phi;
    attains := fun W t => t = Labeling.objective P m phi W;
    constant_part := number p.["C"] * \sum_(i < n_rows D)
      (if blank i then row_weight D i * INR (length (Labeling.rivals P i)) else 0);
    W_of := fspace_W;
    costs := fun point t => t = Labeling.objective P m phi (fspace_W point);
    as_dual := fun point t => let j := point.["multipliers"] in
                              present j = true /\ in_range j /\ t = eq5 j |}.
End FSpace.

(** * The claims *)

Definition bounds file (t : R) := number file.["lower"] <= t <= number file.["upper"].

(** W is optimal, with the intercepts and v at their best. These may only tend to their best. *)
Definition minimiser G W := forall eps, eps > 0 -> exists t, attains G W t /\ t <= optimum G + eps.
Definition distance G (A B : matrix) := sqrt (squares (height G) (width G) (fun j k => A j k - B j k)).

(** There is at most one minimiser, and it is this near. That there is one is not stated. *)
Definition radius G (W : matrix) (rho : R) :=
  forall best, minimiser G best ->
  distance G W best <= rho /\ forall other, minimiser G other -> distance G other best = 0.

Definition within G candidate (tol : R) :=
  let net := optimum G - constant_part G in
  (exists t, costs G candidate t /\ t - constant_part G <= (1 + tol) * net)
  \/ (exists t, as_dual G candidate t /\ t >= (1 - tol) * net).

Definition claims file G :=
  let verdict := file.["verdict"] in
  let near := within G verdict.["candidate"] (number verdict.["tol"]) in
  bounds file (optimum G)
  /\ is_infimum (fun t => exists W, attains G W t) (optimum G)  (* So there is an infimum. *)
  /\ (present file.["radius"] = true ->
      radius G (W_of G file.["witness"].["point"]) (number file.["radius"]))
  /\ (present verdict = true -> if flag verdict.["within"] then near else ~ near).

(** In F-space, the bounds are claimed for every embedding, and the rest for every frame. *)
Definition holds (file : json) : Prop :=
  let p := file.["problem"] in
  if says p.["model"] "multitask" then claims file (multitask_program (multitask_of p))
  else if says p.["model"] "weighted" then claims file (weighted_program (weighted_of p))
  else if says p.["model"] "labeling" then
    (forall m phi, embedding (similarity_of p) (n_labels p) m phi ->
                   bounds file (Labeling.optimum (labeling_of p) m phi))
    /\ (forall m psi, frame (similarity_of p) (n_labels p) m psi ->
                      claims file (labeling_program p m psi))
  else if says p.["model"] "fridge" then
    (forall m phi, embedding Dice (n_labels p) m phi ->
                   bounds file (Fridge.optimum (fridge_of p) m phi))
    /\ (forall m psi, frame Dice (n_labels p) m psi -> claims file (fridge_program p m psi))
  else False.
