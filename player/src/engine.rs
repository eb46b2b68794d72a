use anyhow::Result;
use sparring_errors::BadInput;
use sparring_games::random::Random;
use sparring_games::{Game, GameLine};
use sparring_onnx::Export;
use sparring_search::{Batcher, Level, Memory, Parameters, Plan, Search, SearchThreads};
use sparring_simd::{Quantisation, SimdNetwork};

/// A search of at most this many simulations is over in a moment, so it uses the unquantised network. A
/// longer one is quantised where that is faster. In a browser every search takes a while.
const MOST_EXACT_SIMULATIONS: u32 = if cfg!(target_family = "wasm") { 0 } else { 1000 };

/// A search that follows a game which is sent to it whole before each move.
pub struct Engine<G: Game> {
    pub game: G,
    pub search: Search<G>,
    line: GameLine<G>,
    batcher: Batcher<G>,
    exact: SearchThreads,
    quantised: Option<SearchThreads>,
    is_exact: bool,
    tree_bytes: usize,
}

impl<G: Game> Engine<G> {
    /// The tree, the cache and the solver's table together stay within `bytes`.
    pub fn new(game: &G, export: &Export, threads: usize, bytes: usize) -> Result<Self> {
        export.check_plays(game)?;
        let mut search = Search::new(game, game.start());
        let memory = Memory::within(bytes);
        search.reserve(memory.tree);
        search.set_solver_bytes(memory.solver);
        let start_threads = |quantisation| {
            let network = SimdNetwork::new(&export.network, game.shape(), quantisation);
            SearchThreads::new(threads, || Ok(Box::new(network.clone())))
        };
        Ok(Self {
            game: game.clone(),
            search,
            line: GameLine { start: game.start(), moves: Vec::new() },
            batcher: Batcher::new(game, memory.cache),
            exact: start_threads(None)?,
            quantised: Quantisation::fastest()
                .map(|fastest| start_threads(Some(fastest)))
                .transpose()?,
            is_exact: true,
            tree_bytes: memory.tree,
        })
    }

    /// Reads a game; `None` is the standard start.
    pub fn parse_line(&self, fen: Option<&str>, moves: &[&str]) -> Result<GameLine<G>, BadInput> {
        let start = fen.map_or_else(|| Ok(self.game.start()), |fen| self.game.parse_fen(fen))?;
        GameLine::parse(&self.game, start, moves)
    }

    /// Keeps the tree if `line` goes on from the game so far.
    pub fn follow(&mut self, line: GameLine<G>) {
        let same_start = self.game.fen(&line.start) == self.game.fen(&self.line.start);
        match line.moves.strip_prefix(&self.line.moves[..]).filter(|_| same_start) {
            Some(new_moves) => new_moves.iter().for_each(|&choice| self.search.play(choice)),
            None => self.search.set_position(line.position(&self.game)),
        }
        self.line = line;
    }

    /// Forgets the tree and the cache, so that the next search depends on its position alone.
    #[cfg(target_arch = "wasm32")]
    pub fn forget(&mut self) {
        self.search.forget();
        self.batcher.reset();
    }

    pub fn begin(&mut self, plan: Plan, parameters: Parameters, random: Random) {
        self.is_exact = plan.simulations <= MOST_EXACT_SIMULATIONS;
        self.search.begin_with(plan, parameters, random);
    }

    /// The move to play after the search.
    pub fn choose(&mut self, level: Option<Level>) -> Option<G::Move> {
        match level {
            Some(level) => level.choose(&mut self.search, &self.line.start, self.line.moves.len()),
            None => self.search.choose_move(),
        }
    }

    /// The number of positions that the network has evaluated.
    pub fn evaluations(&self) -> u64 {
        self.batcher.counts.evaluations
    }

    /// Searches a little further. Returns whether the search is done.
    pub fn deepen(&mut self) -> Result<bool> {
        self.search.prune_to(self.tree_bytes);
        let threads = self.quantised.as_ref().filter(|_| !self.is_exact).unwrap_or(&self.exact);
        threads.deepen(&mut self.batcher, &mut self.search)
    }
}
