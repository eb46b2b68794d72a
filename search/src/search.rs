use rand::Rng;
use rand_distr::{Exp1, Gamma};
use sparring_games::random::{self, Random};
use sparring_games::{Game, Side, Symmetry};

use crate::arm::Arm;
use crate::gumbel::{self, Sigma};
use crate::halving::Halving;
use crate::tree::{NodeId, ROOT, Stage, Tree};
use crate::{Plan, Prospect, Rule, Value, lookahead, puct};

const DIRICHLET_CONCENTRATION: f32 = 10.0;
const DIRICHLET_SHARE: f32 = 0.25;
/// There are many more replies than moves, so each gets less foresight.
const REPLY_DISCOUNT: u32 = 16;
/// Solving a self-play root labels all of its moves exactly, so it gets more foresight than a leaf.
const LESSON_PREMIUM: u32 = 2;

/// A position that waits for its evaluation.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    node: NodeId,
    /// Leaves with equal keys have equal evaluations.
    pub key: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Evaluate [`Search::leaf_position`] and answer through [`Search::resume`].
    Evaluate(Leaf),
    /// A simulation ended in a known result.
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
    pub(crate) halving: Halving,
    position: G::State,
    only_moves: Vec<G::Move>,
    random: Random,
    root_prepared: bool,
    simulations: u32,
    leaf: G::State,
    leaf_moves: Vec<G::Move>,
    arms: Vec<Arm>,
}

impl<G: Game> Search<G> {
    pub fn new(game: &G, position: G::State) -> Self {
        Self {
            game: game.clone(),
            tree: Tree::new(&game.shape(), game.mover(&position)),
            plan: Plan::play(0),
            halving: Halving::default(),
            leaf: position.clone(),
            position,
            only_moves: Vec::new(),
            random: random::stream(0, "", &[]),
            root_prepared: false,
            simulations: 0,
            leaf_moves: Vec::new(),
            arms: Vec::new(),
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

    /// Starts afresh from another position, keeping the memory.
    pub fn set_position(&mut self, position: G::State) {
        self.position = position;
        self.forget();
    }

    pub fn forget(&mut self) {
        self.only_moves.clear();
        self.tree.reset(self.game.mover(&self.position));
    }

    /// Searches these legal moves alone, until the position changes.
    pub fn restrict(&mut self, moves: Vec<G::Move>) {
        self.forget();
        self.only_moves = moves;
    }

    /// Plays a legal move, keeping what is known below it.
    pub fn play(&mut self, choice: G::Move) {
        self.game.play(&mut self.position, choice);
        self.only_moves.clear();
        let edge = self.tree.edges(ROOT).iter().find(|edge| edge.choice == choice);
        let child = edge.and_then(|edge| edge.child());
        match child.filter(|&child| self.tree.nodes[child].stage != Stage::Bare) {
            Some(child) => self.tree.compact(child, 0),
            None => self.forget(),
        }
    }

    pub fn begin(&mut self, plan: Plan, random: Random) {
        (self.plan, self.random, self.root_prepared, self.simulations) = (plan, random, false, 0);
    }

    /// Simulations started since [`Search::begin`].
    pub fn simulations(&self) -> u32 {
        self.simulations
    }

    /// Makes room for a tree that is pruned to `bytes`. Lists that grow by steps would leave their
    /// earlier blocks behind in the process.
    pub fn reserve(&mut self, bytes: usize) {
        self.tree.reserve(bytes / 8 * 5);
    }

    /// Keeps the tree, and the copy made at each move, within `bytes` by dropping its thin ends.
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

    /// Starts one simulation.
    pub fn step(&mut self) -> Step {
        match self.tree.nodes[ROOT].stage {
            Stage::Bare => {
                self.leaf.clone_from(&self.position);
                return self.reach_leaf(ROOT);
            }
            Stage::Awaiting => return Step::Blocked,
            _ if !self.root_prepared => self.prepare_root(),
            _ => {}
        }
        let root = &self.tree.nodes[ROOT];
        let is_finished = self.simulations >= self.plan.simulations || root.bounds.is_solved();
        if root.pending > 0 && (is_finished || self.plan.rule != Rule::Puct) {
            return Step::Blocked;
        }
        if is_finished { Step::Done } else { self.descend() }
    }

    /// The position and moves of the leaf that [`Search::step`] has just returned. They may be a
    /// mirror image of what is in the tree.
    pub fn leaf_position(&self) -> (&G::State, &[G::Move]) {
        (&self.leaf, &self.leaf_moves)
    }

    /// Takes the mover's prospect at a leaf and a logit for each of its moves.
    pub fn resume(&mut self, leaf: Leaf, prospect: Prospect, logits: &[f32]) {
        for (edge, &logit) in self.tree.edges_mut(leaf.node).iter_mut().zip(logits) {
            edge.prior = logit;
        }
        let node = &mut self.tree.nodes[leaf.node];
        node.estimate = Value::new(node.mover, prospect);
        (node.value, node.stage) = (node.estimate, Stage::Evaluated);
        self.tree.back_up(leaf.node, true);
    }

    fn descend(&mut self) -> Step {
        self.leaf.clone_from(&self.position);
        let mut id = ROOT;
        loop {
            let Some(index) = self.select(id) else { return Step::Done };
            self.game.play(&mut self.leaf, self.tree.edges(id)[index].choice);
            id = self.tree.child(id, index, self.game.mover(&self.leaf));
            match self.tree.nodes[id].stage {
                Stage::Awaiting => return Step::Blocked,
                Stage::Evaluated | Stage::Ranked => self.tree.rank(id),
                Stage::Bare => {
                    self.simulations += 1;
                    return self.reach_leaf(id);
                }
            }
        }
    }

    /// An unsolved node always has an open edge.
    fn select(&mut self, id: NodeId) -> Option<usize> {
        let Self { tree, arms, .. } = self;
        let node = &tree.nodes[id];
        let estimate = tree.utility.of(node.estimate, node.mover);
        match (self.plan.rule, id) {
            (Rule::Gumbel { scale, .. }, ROOT) => self.halving.next(
                |index| tree.arm(ROOT, &tree.edges(ROOT)[index]).open,
                || {
                    tree.all_arms(ROOT, arms);
                    (&arms[..], Sigma::new(arms, estimate, scale))
                },
            ),
            (Rule::Gumbel { scale, .. }, _) => {
                let unlisted_prior = tree.leading_arms(id, arms);
                gumbel::select(arms, unlisted_prior, estimate, scale)
            }
            (Rule::Puct, _) => {
                // Noise leaves the root's priors out of order.
                if id == ROOT && self.plan.explore {
                    tree.all_arms(id, arms);
                } else {
                    tree.leading_arms(id, arms);
                }
                puct::select(arms, tree.utility.of(node.value, node.mover))
            }
        }
    }

    fn reach_leaf(&mut self, id: NodeId) -> Step {
        let game = &self.game;
        let (key, symmetry) = game.canonical(&self.leaf);
        if symmetry != Symmetry::IDENTITY {
            self.leaf = game.transform(&self.leaf, symmetry);
        }
        game.legal_moves(&self.leaf, &mut self.leaf_moves);
        // The root is searched whenever it has a move: a host may play on after a repetition.
        if (id != ROOT || self.leaf_moves.is_empty())
            && let Some(result) =
                lookahead::known(game, &self.leaf, &self.leaf_moves, self.plan.effort)
        {
            self.tree.solve(id, result);
            self.tree.back_up(id, false);
            return if id == ROOT { Step::Done } else { Step::Simulated };
        }
        let back = symmetry.inverse();
        self.tree.expand(id, self.leaf_moves.iter().map(|&seen| game.transform_move(seen, back)));
        self.tree.mark_pending(id);
        Step::Evaluate(Leaf { node: id, key })
    }

    fn prepare_root(&mut self) {
        self.root_prepared = true;
        if !self.only_moves.is_empty() && self.tree.nodes[ROOT].stage == Stage::Evaluated {
            self.tree.keep_edges(ROOT, |choice| self.only_moves.contains(&choice));
        }
        self.tree.rank(ROOT);
        if self.plan.simulations > 0 {
            self.look_ahead();
        }
        let (Plan { rule, simulations, explore, .. }, random) = (self.plan, &mut self.random);
        let edges = self.tree.edges_mut(ROOT);
        match rule {
            Rule::Gumbel { width, .. } => {
                // Dividing by an exponential variate adds Gumbel noise to the logit.
                let mut noise =
                    || if explore { random.sample::<f32, _>(Exp1).max(1e-9) } else { 1.0 };
                let logits = edges.iter().map(|edge| (edge.prior / noise()).ln());
                self.halving.begin(logits, width, simulations);
            }
            Rule::Puct if explore => {
                let Ok(gamma) = Gamma::new(DIRICHLET_CONCENTRATION / edges.len() as f32, 1.0)
                else {
                    return;
                };
                let noise: Vec<f32> = random.sample_iter(gamma).take(edges.len()).collect();
                let total = noise.iter().sum::<f32>().max(f32::MIN_POSITIVE);
                for (edge, noise) in edges.iter_mut().zip(noise) {
                    edge.prior += DIRICHLET_SHARE * (noise / total - edge.prior);
                }
            }
            Rule::Puct => {}
        }
    }

    /// Finds the root moves whose result is known, however unlikely the policy thinks them.
    fn look_ahead(&mut self) {
        let Self { game, position, tree, leaf, leaf_moves, .. } = self;
        let thorough = !self.plan.explore;
        let budget = self.plan.effort.saturating_mul(if thorough { 1 } else { LESSON_PREMIUM });
        game.legal_moves(position, leaf_moves);
        let worthwhile = thorough || game.foresee(position, leaf_moves, budget).is_some();
        let mut replies = Vec::new();
        for index in (0..tree.edges(ROOT).len()).take_while(|_| worthwhile) {
            leaf.clone_from(position);
            game.play(leaf, tree.edges(ROOT)[index].choice);
            game.legal_moves(leaf, leaf_moves);
            let mut result = lookahead::known(game, leaf, leaf_moves, budget);
            if thorough && result.is_none() {
                result = lookahead::known_after_any_move(
                    game,
                    leaf,
                    leaf_moves,
                    budget / REPLY_DISCOUNT,
                    &mut replies,
                );
            }
            if let Some(result) = result {
                let child = tree.child(ROOT, index, game.mover(leaf));
                tree.solve(child, result);
                tree.nodes[child].visits = tree.nodes[child].visits.max(1);
            }
        }
        tree.update_bounds(ROOT);
        tree.update_value(ROOT);
    }
}
