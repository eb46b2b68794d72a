//! An outside engine as a player.

mod process;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use sparring_games::{BadInput, Game, bad_input, refuse, suggestion, uci_variant};

use self::process::Process;
use crate::{Agent, ExternalEngine, Forfeit, Limit, Reply, Stop, Turn};

/// An engine limited by nodes is expected to manage at least this many a second.
const SLOWEST_NODES_PER_SECOND: u32 = 5000;
/// Loading a network can take a while, however short the patience for a move.
const LEAST_START_TIME: Duration = Duration::from_secs(10);
const MOST_OPTIONS: usize = 1000;

pub struct EngineAgent<'a, G: Game> {
    game: G,
    engine: ExternalEngine,
    limit: Limit,
    stop: Stop<'a>,
    /// After a failure, its reason; the next game starts the engine again.
    process: Result<Process, Forfeit>,
}

impl<'a, G: Game> EngineAgent<'a, G> {
    pub fn start(game: &G, engine: &ExternalEngine, limit: Limit, stop: Stop<'a>) -> Result<Self> {
        let (game, engine) = (game.clone(), engine.clone());
        let mut agent =
            Self { game, engine, limit, stop, process: Err(Forfeit("was stopped".into())) };
        let name = format!("engine '{}'", agent.engine.command.join(" "));
        match agent.launch() {
            Err(_) if stop() => {}
            launched => agent.process = Ok(launched.map_err(|error| error.at(name))?),
        }
        Ok(agent)
    }

    fn launch(&self) -> Result<Process, BadInput> {
        let ExternalEngine { command, options, patience } = &self.engine;
        let process = Process::spawn(&command[0], &command[1..])
            .map_err(|error| bad_input!("cannot start it: {error}"))?;
        let mut offered = HashMap::new();
        let note_option = |line: &str| {
            let option =
                line.strip_prefix("option name ").and_then(|rest| rest.split_once(" type "));
            if let Some((name, details)) = option.filter(|_| offered.len() < MOST_OPTIONS) {
                offered.insert(name.trim().to_lowercase(), details.to_lowercase());
            }
        };
        process.send("uci");
        let greeting =
            process.await_line("uciok", LEAST_START_TIME.max(*patience), self.stop, note_option);
        greeting.map_err(|Forfeit(reason)| bad_input!("it {reason}"))?;

        let set =
            |name: &str, value: &str| process.send(&format!("setoption name {name} value {value}"));
        for (name, value) in options {
            if !offered.contains_key(&name.to_lowercase()) {
                refuse!(
                    "it has no option '{name}'; {}",
                    suggestion(name, offered.keys().map(|n| &**n))
                );
            }
            set(name, value);
        }
        let given =
            |wanted: &str| options.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let usual = || uci_variant(&self.game.name());
        let variant = given("UCI_Variant").map_or_else(usual, |(_, value)| value.clone());
        let variants = offered.get("uci_variant").map_or("", String::as_str);
        // Fairy-Stockfish learns further variants from a file, after it has listed its own.
        if given("VariantPath").is_none()
            && !variants.split_whitespace().any(|word| word.eq_ignore_ascii_case(&variant))
        {
            refuse!(
                "it does not offer UCI_Variant {variant}, so it cannot play {}",
                self.game.name()
            );
        }
        set("UCI_Variant", &variant);
        Ok(process)
    }

    fn prepare_game(&self, running: Option<Process>) -> Result<Process, Forfeit> {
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

    fn ask(&self, turn: &Turn<'_, G>) -> Result<G::Move, Forfeit> {
        let process = self.process.as_ref().map_err(Forfeit::clone)?;
        let (go, due) = self.go(turn);
        process.send(&self.position(turn));
        process.send(&go);
        let answer =
            process.await_line("bestmove", due + self.engine.patience, self.stop, |_| {})?;
        let text: String =
            answer.split_whitespace().nth(1).unwrap_or("").chars().take(20).collect();
        let choice = self.game.parse_move(turn.position, &text);
        choice.map_err(|_| Forfeit(format!("played the illegal move {text:?}")))
    }

    fn position(&self, turn: &Turn<'_, G>) -> String {
        let fen = self.game.fen(&turn.line.start);
        let counters = if fen.split(' ').count() == 2 { " - - 0 1" } else { "" };
        let moves: Vec<_> = turn.line.moves.iter().map(|&choice| self.game.uci(choice)).collect();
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

    fn think(&mut self, turn: &Turn<'_, G>) -> Result<Reply<G::Move>> {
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
