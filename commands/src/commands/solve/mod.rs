mod answer;
mod table;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::HumanCount;
use sparring_arena::analysis::analyse;
use sparring_arena::{Agent, Limit, Player, PlayerSpec, parse_duration};
use sparring_errors::refuse;
use sparring_games::solver::Prove;
use sparring_games::{Game, GameLine};
use sparring_search::Stop;
use sparring_solver::{Options, Solver};

use self::answer::Answer;
use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::{players, positions, signals};

/// Most positions of a game like Crazyhouse can never be solved, so its search needs an end.
const TIME_FOR_MATES: Duration = Duration::from_secs(10);
/// How far from the root a player orders the moves.
const ORDERED_PLIES: u32 = 3;
/// Without a terminal, a line of progress is printed this often.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    game: String,
    /// The position, which also gives the board size; or a random layout [default: the start]
    #[arg(long, value_name = "FEN|random")]
    fen: Option<String>,
    /// Solve every move, and list those that win
    #[arg(long)]
    moves: bool,
    /// Answer `unknown` after this long, such as 90s or 8h [default: no limit; 10s in Crazyhouse]
    #[arg(long, value_name = "T", value_parser = parse_duration)]
    time: Option<Duration>,
    /// Save the search in this folder as it goes, and go on from what is there
    #[arg(long)]
    dir: Option<PathBuf>,
    /// The most that the table of solved positions takes
    #[arg(long, value_name = "MB", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..))]
    memory: u32,
    /// Try the first moves in this player's order
    #[arg(long)]
    player: Option<PlayerSpec>,
    /// Chooses the hash keys, and the random games of --positions [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Instead, write so many solved positions from random play, for `puzzles`
    #[arg(long, value_name = "N", requires = "out", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(conflicts_with_all = ["fen", "moves", "dir", "player"])]
    positions: Option<u32>,
    /// The new file for --positions
    #[arg(long, value_name = "FILE", requires = "positions")]
    out: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let game = positions::sized(catalog, catalog.find(&arguments.game)?, arguments.fen.as_deref())?;
    let machine = arguments.machine.resolve()?;
    let load = |spec| players::load(spec, &machine, Limit::Count(2000));
    let player = arguments.player.as_ref().map(load).transpose()?;
    player.iter().try_for_each(|player| players::check_plays(player, &game))?;
    game.commands().solve(player.as_ref(), machine.threads, arguments)
}

pub fn solve<G: Game>(
    game: &G,
    player: Option<&Player>,
    threads: usize,
    arguments: &Arguments,
) -> Result<Output> {
    let state = positions::start(game, arguments.fen.as_deref())?;
    let finds_only_mates = game.prover().proof_size(&state).is_none();
    if finds_only_mates && (player.is_some() || arguments.positions.is_some()) {
        refuse!(
            "--player and --positions need a solver that can refute any move, and {} has none",
            game.name()
        );
    }
    let began = Instant::now();
    let is_signalled = signals::watch()?;
    let time = arguments.time.or(finds_only_mates.then_some(TIME_FOR_MATES));
    let stop = || is_signalled() || time.is_some_and(|time| began.elapsed() >= time);
    if let Some((count, out)) = arguments.positions.zip(arguments.out.as_deref()) {
        return table::write(
            game,
            count as usize,
            out,
            arguments.seed.unwrap_or(0),
            threads,
            &stop,
        );
    }

    let options = Options {
        threads,
        table_bytes: (arguments.memory as usize) << 20,
        seed: arguments.seed,
        folder: arguments.dir.clone(),
    };
    let progress = Progress::new();
    let watch = |nodes| {
        progress.show(nodes);
        stop()
    };
    let mut solver = Solver::new(game, &options, &watch)?;
    let proof = match player {
        Some(player) => {
            let mut agent = player.agent(game, 1, &stop)?;
            let mut order =
                |state: &G::State| ordered(game, &mut *agent, state, player.limit, &stop);
            solver.prove_in_order(&state, ORDERED_PLIES, &mut order)?
        }
        None => solver.prove(&state)?,
    };
    let seconds = began.elapsed().as_secs_f64();
    let nodes = solver.nodes();
    let line = proof.map(|proof| solver.line(&state, proof)).transpose()?.unwrap_or_default();
    let has_moves = game.ending(&state).is_none();
    let moves = arguments
        .moves
        .then(|| if has_moves { solver.prove_moves(&state, proof, &line) } else { Ok(Vec::new()) });
    let answer = Answer { proof, line, moves: moves.transpose()?, nodes, seconds };
    Ok(Output { failure: solver.save().err(), ..answer.output(game, &state) })
}

/// The moves as the player's search ranks them, or its own move first if it has no search of ours.
fn ordered<G: Game>(
    game: &G,
    agent: &mut dyn Agent<G>,
    state: &G::State,
    limit: Limit,
    stop: Stop<'_>,
) -> Result<Vec<G::Move>> {
    let line = GameLine { start: state.clone(), moves: Vec::new() };
    Ok(analyse(game, agent, &line, limit, 0, stop)?
        .lines
        .iter()
        .map(|line| line.moves[0])
        .collect())
}

struct Progress {
    bar: indicatif::ProgressBar,
    logged: std::cell::Cell<Instant>,
}

impl Progress {
    fn new() -> Self {
        let bar = console::progress_bar(u64::MAX, "{elapsed_precise}  {human_pos} nodes");
        Self { bar, logged: Instant::now().into() }
    }

    fn show(&self, nodes: u64) {
        self.bar.set_position(nodes);
        if self.bar.is_hidden() && self.logged.get().elapsed() >= LOG_INTERVAL {
            self.logged.set(Instant::now());
            let time = console::duration(self.bar.elapsed().as_secs_f64());
            console::say(format!("{time}  {} nodes", HumanCount(nodes)));
        }
    }
}
