use rand::Rng;
use rand_distr::{Exp1, Gamma};
use sparring_games::random::{self, Random};
use sparring_games::{Game, Side, Symmetry};

use crate::child::ChildStats;
use crate::gumbel::{self, Sigma};
use crate::halving::Halving;
use crate::solver::{RootMoves, Solver, leaf_budget, retry_budget};
use crate::tree::{NodeId, ROOT, Stage, Tree};
use crate::{Parameters, Plan, SelectionRule, Value, Wdl, prefetch, puct};

/// A position that waits for its evaluation.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    node: NodeId,
    /// Leaves with equal keys have equal evaluations.
    pub key: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum SearchStep {
    /// Evaluate [`Search::leaf_position`] and answer through [`Search::resume`].
    Evaluate(Leaf),
    /// A simulation ended in a known result, or the solver worked on a move of the root.
    Simulated,
    /// Nothing can go on until a pending evaluation is answered.
    Blocked,
    Done,
}

/// The search of one game, which keeps its tree from move to move.
///
/// Answer every pending evaluation before moving, pruning or beginning again.
pub struct Search<G: Game> {
    pub(crate) game: G,
    pub(crate) tree: Tree<G::Move>,
    pub(crate) plan: Plan,
    pub(crate) parameters: Parameters,
    pub(crate) halving: Halving,
    pub(crate) solver: Solver,
    pub(crate) root_moves: RootMoves,
    pub(crate) position: G::State,
    only_moves: Vec<G::Move>,
    pub(crate) random: Random,
    root_prepared: bool,
    /// Whether Dirichlet noise has overwritten the priors of the root.
    pub(crate) root_has_noise: bool,
    simulations: u32,
    pub(crate) leaf: G::State,
    pub(crate) leaf_moves: Vec<G::Move>,
    pub(crate) children: Vec<ChildStats>,
}

impl<G: Game> Search<G> {
    pub fn new(game: &G, position: G::State) -> Self {
        Self {
            game: game.clone(),
            tree: Tree::new(&game.shape(), game.mover(&position)),
            plan: Plan::play(0),
            parameters: Parameters::PLAY,
            halving: Halving::default(),
            solver: Solver::default(),
            root_moves: RootMoves::default(),
            leaf: position.clone(),
            position,
            only_moves: Vec::new(),
            random: random::stream(0, "", &[]),
            root_prepared: false,
            root_has_noise: false,
            simulations: 0,
            leaf_moves: Vec::new(),
            children: Vec::new(),
        }
    }

    pub fn position(&self) -> &G::State {
        &self.position
    }

    pub fn mover(&self) -> Side {
        self.game.mover(&self.position)
    }

    /// Whether the search has come far enough to name a move, should it be stopped.
    pub fn is_ready(&self) -> bool {
        self.root_prepared
    }

    /// Starts afresh from another position, keeping the tree's allocations.
    pub fn set_position(&mut self, position: G::State) {
        self.position = position;
        self.forget();
    }

    pub fn forget(&mut self) {
        self.solver = Solver { table_bytes: self.solver.table_bytes, ..Solver::default() };
        self.forget_tree();
    }

    fn forget_tree(&mut self) {
        self.root_has_noise = false;
        self.only_moves.clear();
        self.tree.reset(self.game.mover(&self.position));
    }

    /// Searches these legal moves alone until the position changes, or all moves if there are none. A change
    /// of the moves drops the tree.
    pub fn restrict(&mut self, moves: Vec<G::Move>) {
        if moves != self.only_moves {
            self.forget();
            self.only_moves = moves;
        }
    }

    /// Plays a legal move, keeping what is known below it.
    pub fn play(&mut self, choice: G::Move) {
        self.game.play(&mut self.position, choice);
        self.root_has_noise = false;
        self.only_moves.clear();
        let edge = self.tree.edges(ROOT).iter().find(|edge| edge.choice == choice);
        let child = edge.and_then(|edge| edge.child());
        match child.filter(|&child| self.tree.nodes[child].stage != Stage::Unexpanded) {
            Some(child) => self.tree.compact(child, 0),
            None => self.forget_tree(),
        }
        // Self-play has thousands of trees, so the next one to move had better reuse this memory while it is cached.
        if self.plan.is_self_play {
            self.tree.free_spare();
        }
    }

    /// Begins a search with the default parameters of play, or of self-play if the plan is for that. Gumbel
    /// search always takes self-play's policy temperature, since play's suits only PUCT.
    pub fn begin(&mut self, plan: Plan, random: Random) {
        let mut parameters =
            if plan.is_self_play { Parameters::SELF_PLAY } else { Parameters::PLAY };
        if plan.rule != SelectionRule::Puct {
            parameters.policy_temperature = Parameters::SELF_PLAY.policy_temperature;
        }
        self.begin_with(plan, parameters, random);
    }

    /// Begins a search. The solver's budget comes from `plan`, which [`Parameters::plan`] can make.
    pub fn begin_with(&mut self, plan: Plan, parameters: Parameters, random: Random) {
        if std::mem::take(&mut self.root_has_noise) {
            self.tree.reset(self.mover());
        }
        self.parameters = parameters;
        self.solver.is_for_self_play = plan.is_self_play;
        self.plan = plan;
        self.random = random;
        self.root_prepared = false;
        self.simulations = 0;
    }

    /// Simulations started since [`Search::begin`].
    pub fn simulations(&self) -> u32 {
        self.simulations
    }

    /// The most leaves to gather at once. Many pending leaves in a small tree would be chosen blindly.
    pub(crate) fn most_pending(&self) -> usize {
        1 + self.simulations as usize / 8
    }

    /// Makes room for a tree that is pruned to `bytes`. Lists that grow by steps would leave their
    /// earlier blocks behind in the process.
    pub fn reserve(&mut self, bytes: usize) {
        self.tree.reserve(bytes / 8 * 5);
    }

    /// Lets the solver's table grow to `bytes`, as long searches need.
    pub fn set_solver_bytes(&mut self, bytes: usize) {
        self.solver.table_bytes = Some(bytes);
    }

    /// Keeps the tree, and the copy made at each move, within `bytes` by dropping its least visited subtrees.
    pub fn prune_to(&mut self, bytes: usize) {
        if self.tree.bytes() > bytes / 2 {
            for least_visits in (1..32).map(|power| 1 << power) {
                self.tree.compact(ROOT, least_visits);
                if self.tree.bytes() <= bytes / 4 {
                    break;
                }
            }
        }
    }

    /// Starts to load what [`Search::step`] needs into the processor's cache.
    pub fn prefetch_for_step(&mut self) {
        self.tree.prefetch_for_descent(self.leaf_moves.len());
        self.halving.prefetch();
        prefetch(&self.leaf_moves);
        prefetch(&self.children);
    }

    /// Starts to load what [`Search::resume`] needs for the last leaf into the processor's cache.
    pub fn prefetch_for_resume(&self) {
        self.tree.prefetch_for_backup(self.leaf_moves.len());
    }

    /// Starts one simulation.
    pub fn step(&mut self) -> SearchStep {
        self.step_or_solve(|_| {}).unwrap_or(SearchStep::Simulated)
    }

    /// Starts one simulation, or returns `None` if the solver worked on a move of the root instead.
    /// `announce` gets a leaf's key as soon as that is known, so that a cache can prefetch its entry.
    pub(crate) fn step_or_solve(&mut self, announce: impl Fn(u64)) -> Option<SearchStep> {
        match self.tree.nodes[ROOT].stage {
            Stage::Unexpanded => {
                self.leaf.clone_from(&self.position);
                return Some(self.reach_leaf(ROOT, announce));
            }
            Stage::Awaiting => return Some(SearchStep::Blocked),
            _ if !self.root_prepared => self.prepare_root(),
            _ => {}
        }
        if self.solve_root_move() {
            return None;
        }
        let root = &self.tree.nodes[ROOT];
        let is_finished = self.simulations >= self.plan.simulations || root.bounds.is_solved();
        if root.virtual_visits > 0 && (is_finished || self.plan.rule != SelectionRule::Puct) {
            return Some(SearchStep::Blocked);
        }
        Some(if is_finished { SearchStep::Done } else { self.descend(announce) })
    }

    /// The position and moves of the leaf that [`Search::step`] has just returned. They may be a
    /// mirror image of what is in the tree.
    pub fn leaf_position(&self) -> (&G::State, &[G::Move]) {
        (&self.leaf, &self.leaf_moves)
    }

    /// Backs up a leaf's evaluation: the mover's WDL, and a logit for each of its moves.
    pub fn resume(&mut self, leaf: Leaf, wdl: Wdl, logits: &[f32]) {
        for (edge, &logit) in self.tree.edges_mut(leaf.node).iter_mut().zip(logits) {
            edge.prior = logit;
        }
        let Tree { nodes, utility, best_score, .. } = &mut self.tree;
        let node = &mut nodes[leaf.node];
        node.network_value = Value::new(node.mover, wdl);
        node.stage = Stage::Evaluated;
        node.value = node.bounds.clamp(node.network_value, *utility, *best_score);
        self.tree.back_up(leaf.node, true);
    }

    fn descend(&mut self, announce: impl Fn(u64)) -> SearchStep {
        self.leaf.clone_from(&self.position);
        let mut id = ROOT;
        loop {
            let Some(index) = self.select(id) else { return SearchStep::Done };
            self.game.play(&mut self.leaf, self.tree.edges(id)[index].choice);
            // The solver has already tried each move of the root with its whole budget.
            let is_root_move = id == ROOT;
            id = self.tree.child(id, index, self.game.mover(&self.leaf));
            match self.tree.nodes[id].stage {
                Stage::Awaiting => return SearchStep::Blocked,
                Stage::Evaluated | Stage::Ranked => {
                    if !is_root_move && self.solve_again(id) {
                        self.simulations += 1;
                        self.tree.back_up(id, false);
                        return SearchStep::Simulated;
                    }
                    self.tree.rank(id, self.policy_temperature());
                }
                Stage::Unexpanded => {
                    self.simulations += 1;
                    return self.reach_leaf(id, announce);
                }
            }
        }
    }

    /// Tries the solver again on a node that a simulation has reached, if its visits have earned a larger budget.
    /// Returns whether that has solved it.
    fn solve_again(&mut self, id: NodeId) -> bool {
        let node = &self.tree.nodes[id];
        // Pending simulations count, or a batch of them would skip the number at which a try is due.
        let visits = node.visits.saturating_add(node.virtual_visits.into());
        let Some(budget) = retry_budget(&self.game, self.plan, visits) else { return false };
        self.game.legal_moves(&self.leaf, &mut self.leaf_moves);
        let proof = self.solver.known(&self.game, &self.leaf, &self.leaf_moves, budget);
        let Some(proof) = proof.filter(|proof| proof.exact) else { return false };
        self.tree.solve(id, proof);
        true
    }

    /// A search without simulations plays the network's policy as it is, at temperature 1.
    pub(crate) fn policy_temperature(&self) -> f32 {
        if self.plan.simulations == 0 { 1.0 } else { self.parameters.policy_temperature as f32 }
    }

    /// Chooses the edge to descend by the plan's selection rule. An unsolved node always has an open edge.
    fn select(&mut self, id: NodeId) -> Option<usize> {
        let Self { tree, children, .. } = self;
        let node = &tree.nodes[id];
        let network_value = tree.utility.of(node.network_value, node.mover);
        match (self.plan.rule, id) {
            (SelectionRule::Gumbel { scale, .. }, ROOT) => self.halving.next(
                |index| tree.stats(ROOT, &tree.edges(ROOT)[index]).open,
                || {
                    tree.all_stats(ROOT, children);
                    (&children[..], Sigma::new(children, network_value, scale))
                },
            ),
            (SelectionRule::Gumbel { scale, .. }, _) => {
                let unlisted_prior = tree.leading_stats(id, children);
                gumbel::select(children, unlisted_prior, network_value, scale)
            }
            (SelectionRule::Puct, _) => {
                // Noise leaves the root's priors out of order.
                if id == ROOT && self.parameters.noise_weight > 0.0 {
                    tree.all_stats(id, children);
                } else {
                    tree.leading_stats(id, children);
                }
                puct::select(children, tree.utility.of(node.value, node.mover), &self.parameters)
            }
        }
    }

    fn reach_leaf(&mut self, id: NodeId, announce: impl Fn(u64)) -> SearchStep {
        let game = &self.game;
        let (key, symmetry) = game.canonical(&self.leaf);
        announce(key);
        if symmetry != Symmetry::IDENTITY {
            self.leaf = game.transform(&self.leaf, symmetry);
        }
        game.legal_moves(&self.leaf, &mut self.leaf_moves);
        // The root is searched whenever it has a move: a host may play on after a repetition.
        if (id != ROOT || self.leaf_moves.is_empty())
            && let Some(proof) =
                self.solver.known(game, &self.leaf, &self.leaf_moves, leaf_budget(game, self.plan))
        {
            self.tree.solve(id, proof);
            // With only the winner known, search goes on for the margin.
            if proof.exact {
                self.tree.back_up(id, false);
                return if id == ROOT { SearchStep::Done } else { SearchStep::Simulated };
            }
        }
        let back = symmetry.inverse();
        self.tree.expand(id, self.leaf_moves.iter().map(|&seen| game.transform_move(seen, back)));
        self.tree.add_virtual_visit(id);
        SearchStep::Evaluate(Leaf { node: id, key })
    }

    fn prepare_root(&mut self) {
        self.root_prepared = true;
        if !self.only_moves.is_empty() && self.tree.nodes[ROOT].stage == Stage::Evaluated {
            self.tree.keep_edges(ROOT, |choice| self.only_moves.contains(&choice));
        }
        self.tree.rank(ROOT, self.policy_temperature());
        self.begin_root_moves();
        let Parameters { temperature, noise_weight, noise_concentration, .. } = self.parameters;
        let edges = self.tree.edges_mut(ROOT);
        let random = &mut self.random;
        match self.plan.rule {
            SelectionRule::Gumbel { width, .. } => {
                // Gumbel noise is minus the logarithm of an exponential variate.
                let mut gumbel = || -random.sample::<f32, _>(Exp1).max(1e-9).ln();
                let logits =
                    edges.iter().map(|edge| edge.prior.ln() + temperature as f32 * gumbel());
                self.halving.begin(logits, width, self.plan.simulations);
            }
            // AlphaZero's root noise: P ← (1 − ε) · P + ε · Dirichlet(α).
            SelectionRule::Puct if noise_weight > 0.0 => {
                let alpha = noise_concentration as f32 / edges.len() as f32;
                let Ok(gamma) = Gamma::new(alpha, 1.0) else { return };
                let noise: Vec<f32> = random.sample_iter(gamma).take(edges.len()).collect();
                self.root_has_noise = true;
                let total = noise.iter().sum::<f32>().max(f32::MIN_POSITIVE);
                for (edge, noise) in edges.iter_mut().zip(noise) {
                    edge.prior += noise_weight as f32 * (noise / total - edge.prior);
                }
            }
            SelectionRule::Puct => {}
        }
    }
}
