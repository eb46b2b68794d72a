//! An outside engine as a player.

mod fingerprint;
mod options;
mod process;

use std::time::Duration;

use anyhow::Result;
use sparring_errors::{BadInput, bad_input, refuse};
use sparring_games::{Game, uci_variant};
use sparring_search::{Stop, Wdl};

use crate::Watch;

pub use self::fingerprint::fingerprint;
pub use self::options::Declared;
use self::process::Process;
use crate::{Agent, ExternalEngine, Forfeit, Limit, Reply, Turn};

/// An engine limited by nodes is expected to manage at least this many a second.
const SLOWEST_NODES_PER_SECOND: u32 = 5000;
/// Loading a network can take a while, however short the patience for a move.
const LEAST_START_TIME: Duration = Duration::from_secs(10);

const CHESS960: &str = "UCI_Chess960";

pub struct EngineAgent<'a, G: Game> {
    game: G,
    engine: ExternalEngine,
    limit: Limit,
    stop: Stop<'a>,
    /// The running engine, or the reason why it failed. The next game then starts it again.
    process: Result<Process, Forfeit>,
    reported: Option<(Vec<G::Move>, Wdl)>,
    offers_chess960: bool,
    /// Whether the running process has `UCI_Chess960` on.
    is_chess960: bool,
}

impl<'a, G: Game> EngineAgent<'a, G> {
    pub fn start(game: &G, engine: &ExternalEngine, limit: Limit, stop: Stop<'a>) -> Result<Self> {
        let game = game.clone();
        let engine = engine.clone();
        let process = Err(Forfeit("was stopped".into()));
        let mut agent = Self {
            game,
            engine,
            limit,
            stop,
            process,
            reported: None,
            offers_chess960: false,
            is_chess960: false,
        };
        let name = format!("engine '{}'", agent.engine.command.join(" "));
        match agent.launch() {
            Err(_) if stop() => {}
            launched => agent.process = Ok(launched.map_err(|error| error.at(name))?),
        }
        Ok(agent)
    }

    fn launch(&mut self) -> Result<Process, BadInput> {
        let ExternalEngine { command, options, patience } = &self.engine;
        let process = Process::spawn(&command[0], &command[1..])
            .map_err(|error| bad_input!("cannot start it: {error}"))?;
        let mut declared = Declared::default();
        let ask = |command, answer, heard: &mut dyn FnMut(&str)| {
            process.send(command);
            let answer =
                process.await_line(answer, LEAST_START_TIME.max(*patience), self.stop, heard);
            answer.map_err(|Forfeit(reason)| bad_input!("it {reason}"))
        };
        ask("uci", "uciok", &mut |line| declared.note(line))?;

        let given =
            |wanted: &str| options.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        for (name, value) in options.iter().filter(|&option| Some(option) != given("UCI_Variant")) {
            process.send(&declared.command(name, value)?);
        }
        let usual = || uci_variant(&self.game.name());
        let variant = given("UCI_Variant").map_or_else(usual, |(_, value)| value.clone());
        // Fairy-Stockfish learns further variants from a file, after it has listed its own.
        if given("VariantPath").is_none() && !declared.offers("UCI_Variant", &variant) {
            refuse!(
                "it does not offer UCI_Variant {variant}, so it cannot play {}",
                self.game.name()
            );
        }
        let as_given = format!("setoption name UCI_Variant value {variant}");
        process.send(&declared.command("UCI_Variant", &variant).unwrap_or(as_given));
        // Some engines load at the first `isready`, and take nothing else before it.
        ask("isready", "readyok", &mut |_| {})?;
        let turns_nnue_off =
            given("Use NNUE").is_some_and(|(_, on)| on.eq_ignore_ascii_case("false"));
        if let Some((_, file)) = given("EvalFile").filter(|_| !turns_nnue_off) {
            // An engine says whether it uses its network only when it starts to search.
            let mut complaint = None;
            process.send("position startpos");
            let searched = ask("go depth 1", "bestmove", &mut |line| {
                complaint = complaint.take().or_else(|| network_complaint(line, &variant));
            });
            if let Some(complaint) = complaint {
                refuse!("it did not load the network {file}: {complaint}");
            }
            searched?;
        }
        self.offers_chess960 = declared.command(CHESS960, "true").is_ok();
        self.is_chess960 = self.is_always_chess960();
        Ok(process)
    }

    fn is_always_chess960(&self) -> bool {
        let mut options = self.engine.options.iter();
        options.any(|(name, value)| {
            name.eq_ignore_ascii_case(CHESS960) && value.eq_ignore_ascii_case("true")
        })
    }

    /// Tells the engine how a game from `start` castles. One that cannot be told is refused.
    fn set_castling(&mut self, start: &G::State) -> Result<(), BadInput> {
        let is_chess960 = self.game.is_chess960(start) || self.is_always_chess960();
        if let Some(process) =
            self.process.as_ref().ok().filter(|_| is_chess960 != self.is_chess960)
        {
            if !self.offers_chess960 {
                let engine = self.engine.command.join(" ");
                let fen = self.game.fen(start);
                refuse!(
                    "engine '{engine}' does not offer {CHESS960}, so it cannot play from {fen}"
                );
            }
            process.send(&format!("setoption name {CHESS960} value {is_chess960}"));
            self.is_chess960 = is_chess960;
        }
        Ok(())
    }

    fn prepare_game(&mut self, running: Option<Process>) -> Result<Process, Forfeit> {
        let restart =
            || self.launch().map_err(|error| Forfeit(format!("did not restart: {error}")));
        let process = running.map_or_else(restart, Ok)?;
        process.send("ucinewgame");
        process.send("isready");
        process.await_line(
            "readyok",
            LEAST_START_TIME.max(self.engine.patience),
            self.stop,
            |_| {},
        )?;
        Ok(process)
    }

    fn ask(&mut self, turn: &Turn<'_, G>) -> Result<G::Move, Forfeit> {
        let process = self.process.as_ref().map_err(Forfeit::clone)?;
        let (go, due) = self.go(turn);
        process.send(&self.position(turn));
        process.send(&go);
        let mut info = String::new();
        let answer =
            process.await_line("bestmove", due + self.engine.patience, self.stop, |line| {
                let is_side_line = line.contains(" multipv ") && !line.contains(" multipv 1 ");
                if line.starts_with("info ") && line.contains(" score ") && !is_side_line {
                    line.clone_into(&mut info);
                }
            })?;
        self.reported = read_info(&self.game, turn.position, &info);
        let text: String =
            answer.split_whitespace().nth(1).unwrap_or("").chars().take(20).collect();
        let choice = self.game.parse_move(turn.position, &text);
        choice.map_err(|_| Forfeit(format!("played the illegal move {text:?}")))
    }

    fn position(&self, turn: &Turn<'_, G>) -> String {
        let fen = self.game.fen(&turn.line.start);
        let counters = if fen.split(' ').count() == 2 { " - - 0 1" } else { "" };
        let write = if self.is_chess960 { G::chess960_uci } else { G::uci };
        let moves: Vec<_> =
            turn.line.moves.iter().map(|&choice| write(&self.game, choice)).collect();
        let separator = if moves.is_empty() { "" } else { " moves " };
        format!("position fen {fen}{counters}{separator}{}", moves.join(" "))
    }

    /// The command, and when its answer is due.
    fn go(&self, turn: &Turn<'_, G>) -> (String, Duration) {
        match self.limit {
            Limit::Count(nodes) => (
                format!("go nodes {nodes}"),
                Duration::from_secs(nodes.into()) / SLOWEST_NODES_PER_SECOND,
            ),
            Limit::MoveTime(time) => (format!("go movetime {}", time.as_millis()), time),
            Limit::Clock { .. } => {
                let [wtime, btime] = turn.clocks.map(|clock| clock.left.as_millis().max(1));
                let [winc, binc] = turn.clocks.map(|clock| clock.increment.as_millis());
                let left = turn.clocks[self.game.mover(turn.position) as usize].left;
                (format!("go wtime {wtime} btime {btime} winc {winc} binc {binc}"), left)
            }
        }
    }
}

impl<G: Game> Agent<G> for EngineAgent<'_, G> {
    /// Restarts the engine now, so that doing so is not on its clock.
    fn new_game(&mut self, _slot: usize, _position: &G::State) {
        let running = std::mem::replace(&mut self.process, Err(Forfeit(String::new())));
        self.process = self.prepare_game(running.ok());
    }

    fn reported(&self) -> Option<(Vec<G::Move>, Wdl)> {
        self.reported.clone()
    }

    fn think(&mut self, turn: &Turn<'_, G>, _: Watch<'_, G>) -> Result<Reply<G::Move>> {
        self.set_castling(&turn.line.start)?;
        Ok(match self.ask(turn) {
            Ok(choice) => Reply::Move(choice),
            Err(_) if (self.stop)() => Reply::Thinking,
            Err(forfeit) => {
                self.process = Err(forfeit.clone());
                Reply::Forfeit(forfeit)
            }
        })
    }
}

/// Explains a line by which Stockfish or one of its forks says that it has no network to evaluate with.
fn network_complaint(line: &str, variant: &str) -> Option<String> {
    let remark = line.strip_prefix("info string ")?;
    if remark.starts_with("classical evaluation") {
        return Some(format!(
            "it uses its hand-written evaluation, as Fairy-Stockfish does unless the file's name starts \
             with '{variant}'"
        ));
    }
    let cause = format!("the file is missing, or is not a network of {variant} for this engine");
    remark.starts_with("ERROR").then_some(cause)
}

/// The line and the value of an `info` line. Centipawns become chances by Lichess's formula.
pub fn read_info<G: Game>(
    game: &G,
    position: &G::State,
    info: &str,
) -> Option<(Vec<G::Move>, Wdl)> {
    const PER_CENTIPAWN: f32 = 0.003_682_08;
    let after = |keyword| info.split(' ').skip_while(move |&word| word != keyword).skip(1);
    let mut score = after("score");
    let win = match (score.next()?, score.next()?.parse::<i32>().ok()?) {
        ("mate", moves) => f32::from(moves > 0),
        (_, centipawns) => 1.0 / (1.0 + (-PER_CENTIPAWN * centipawns as f32).exp()),
    };
    let mut state = position.clone();
    let moves = after("pv").map_while(|text| {
        game.parse_move(&state, text).ok().inspect(|&it| game.play(&mut state, it))
    });
    Some((moves.collect(), Wdl { win, loss: 1.0 - win, ..Wdl::default() }))
}
