mod answer;
mod boards;
mod certificate;
pub mod classes;
mod progress;
mod table;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_arena::analysis::analyse;
use sparring_arena::{Agent, Limit, Player, PlayerSpec, Role, parse_duration};
use sparring_errors::refuse;
use sparring_games::solver::Prove;
use sparring_games::{Game, GameLine};
use sparring_search::Stop;
use sparring_solver::{LongSearch, Options, Solver};

use self::answer::Answer;
use self::boards::Boards;
use self::certificate::Certificate;
use self::progress::Progress;
use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::{players, positions, signals};

/// Most positions of a game like Crazyhouse can never be solved, so its search needs an end.
const TIME_FOR_MATES: Duration = Duration::from_secs(10);
/// How far from the root a player orders the moves.
const ORDERED_PLIES: u32 = 3;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    /// A GAME, or a range of boards of Clobber such as clobber:2x1..2x12
    game: String,
    /// The position, which also gives the board size; or a random layout [default: the start]
    #[arg(long, value_name = "FEN|random")]
    fen: Option<String>,
    /// Give the outcome class and the value of a sum, such as 'XOXO|OXOX + (XXO)^4'
    #[arg(long, conflicts_with_all = ["fen", "moves", "player", "positions"])]
    board: Option<String>,
    /// Do that for each line of this file
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["board", "fen", "moves", "player", "positions", "certificate"])]
    boards: Option<PathBuf>,
    /// The memory within which the value of such a board is worked out
    #[arg(long, value_name = "MB", default_value_t = 256)]
    value_memory: u32,
    /// Write the winning strategy to this new file, for `verify`
    #[arg(long, value_name = "FILE", conflicts_with = "positions")]
    certificate: Option<PathBuf>,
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

impl Arguments {
    fn options(&self, threads: usize) -> Options {
        let table_bytes = (self.memory as usize) << 20;
        Options { threads, table_bytes, seed: self.seed, folder: self.dir.clone() }
    }
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    if let Some(boards) = Boards::asked_for(catalog, arguments)? {
        return boards.solve(arguments);
    }
    let game = positions::sized(catalog, catalog.find(&arguments.game)?, arguments.fen.as_deref())?;
    let machine = arguments.machine.resolve()?;
    let load = |spec| players::load(spec, Role::Analyst, &machine, Limit::Count(2000));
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
    let finds_only_mates = game.prover().finds_only_short_wins();
    if finds_only_mates && (player.is_some() || arguments.positions.is_some()) {
        refuse!(
            "--player and --positions need a solver that can refute any move, and {} has none",
            game.name()
        );
    }
    let began = Instant::now();
    let stop = signals::watch_for(arguments.time.or(finds_only_mates.then_some(TIME_FOR_MATES)))?;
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

    let certificate = arguments.certificate.as_deref();
    let claim = |path| Certificate::claim(path, game.prover().as_clobber(&state));
    let certificate = certificate.map(claim).transpose()?;
    let progress = Progress::new();
    let watch = progress.watch(&stop);
    let mut solver = Solver::new(game, &arguments.options(threads), &watch)?;
    warn_of_unchecked_results(&solver.search);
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
    let nodes = solver.search.nodes();
    let line = proof.map(|proof| solver.line(&state, proof)).transpose()?.unwrap_or_default();
    let has_moves = game.ending(&state).is_none();
    let moves = arguments
        .moves
        .then(|| if has_moves { solver.prove_moves(&state, proof, &line) } else { Ok(Vec::new()) });
    let answer = Answer { proof, line, moves: moves.transpose()?, nodes, seconds };
    let mut output = answer.output(game, &state);
    output.failure = solver.search.save().err();
    if let Some(certificate) = certificate {
        let mover = game.mover(&state);
        let results = proof.map(|proof| vec![(mover, proof.winner == Some(mover))]);
        certificate.write(&mut solver.search, results, &progress, &mut output);
    }
    Ok(output)
}

fn warn_of_unchecked_results(search: &LongSearch<'_>) {
    if search.has_unchecked_results() {
        console::warn(
            "the folder has results that an earlier release proved with 64-bit keys; a new folder or a \
             certificate rules out a false match"
                .into(),
        );
    }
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
