//! The engine side of UCI. One thread searches a batch at a time, and reads commands in between.

mod go;
mod info;
mod options;

use std::collections::VecDeque;
use std::io::Write;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rand::Rng;
use sparring_errors::{BadInput, refuse};
use sparring_formats::book::{Book, BookText};
use sparring_games::random::{self, Random};
use sparring_games::solver::Prove;
use sparring_games::{Explain, Game, GameLine};
use sparring_onnx::Export;
use sparring_search::Level;

use self::go::Go;
use self::options::Options;
use crate::engine::Engine;

const COMMANDS: [&str; 10] = [
    "uci",
    "debug",
    "isready",
    "setoption",
    "ucinewgame",
    "position",
    "go",
    "stop",
    "ponderhit",
    "quit",
];
const INFO_INTERVAL: Duration = Duration::from_millis(500);

/// Answers the lines of `input` until `quit`, or until it closes.
pub fn serve<G: Game>(
    game: &G,
    network: &Export,
    book: Option<&BookText>,
    input: &Receiver<String>,
    output: &mut dyn Write,
    seed: u64,
) -> Result<()> {
    let options = Options::new(&game.name(), network.search);
    Session {
        network,
        book: book.map(|text| Book::parse(game, text)).transpose()?.unwrap_or_default(),
        engine: Engine::new(game, network, options.threads(), options.hash_bytes())?,
        line: Some(GameLine { start: game.start(), moves: Vec::new() }),
        options,
        debug: false,
        random: random::stream(seed, "skill", &[]),
        input,
        deferred: VecDeque::new(),
        output,
    }
    .run()
}

/// The first word that is a command, and the words after it: UCI says to skip anything before.
fn split_command(line: &str) -> (&'static str, Vec<&str>) {
    let mut words = line.split_whitespace();
    let command =
        words.find_map(|word| COMMANDS.into_iter().find(|name| name.eq_ignore_ascii_case(word)));
    (command.unwrap_or(""), words.collect())
}

struct Session<'a, G: Game> {
    network: &'a Export,
    book: Book,
    engine: Engine<G>,
    /// This is `None` after an unreadable position, since a move for an older one would be wrong.
    line: Option<GameLine<G>>,
    options: Options,
    /// Whether a search ends with a line that counts the network's evaluations.
    debug: bool,
    random: Random,
    input: &'a Receiver<String>,
    /// Commands that came during a search and wait for its end.
    deferred: VecDeque<String>,
    output: &'a mut dyn Write,
}

impl<G: Game> Session<'_, G> {
    fn run(&mut self) -> Result<()> {
        while let Some(line) = self.deferred.pop_front().or_else(|| self.input.recv().ok()) {
            let (command, words) = split_command(&line);
            let mut refusal = None;
            match command {
                "uci" => self.introduce()?,
                "debug" => self.debug = words == ["on"],
                "isready" => self.send("readyok")?,
                "setoption" => refusal = self.set_option(&words).err(),
                "ucinewgame" => {
                    self.engine.search.forget();
                    self.line = self.engine.parse_line(None, &[]).ok();
                }
                "position" => {
                    let fen =
                        words.iter().skip(1).take_while(|word| !word.eq_ignore_ascii_case("moves"));
                    let warning = self
                        .engine
                        .game
                        .explainer()
                        .fen_warning(&fen.copied().collect::<Vec<_>>().join(" "));
                    warning.map_or(Ok(()), |text| {
                        self.send(&format!("info string warning: {text}"))
                    })?;
                    let line = self.parse_position(&words);
                    self.line = line.clone().ok();
                    refusal = line.err().map(Into::into);
                }
                "go" => self.go(&words)?,
                "quit" => break,
                _ => {}
            }
            refusal.map_or(Ok(()), |error| self.send(&format!("info string error: {error}")))?;
        }
        Ok(())
    }

    fn send(&mut self, line: &str) -> Result<()> {
        writeln!(self.output, "{line}")?;
        Ok(self.output.flush()?)
    }

    fn introduce(&mut self) -> Result<()> {
        self.send(&format!(
            "id name Sparring {} {}",
            env!("CARGO_PKG_VERSION"),
            self.network.game
        ))?;
        self.send("id author the Sparring developers")?;
        self.options.declarations().iter().try_for_each(|line| self.send(line))?;
        self.send("uciok")
    }

    fn set_option(&mut self, words: &[&str]) -> Result<()> {
        let resources = |options: &Options| (options.threads(), options.hash_bytes());
        let before = resources(&self.options);
        self.options.set(words)?;
        let (threads, bytes) = resources(&self.options);
        if (threads, bytes) != before {
            self.engine = Engine::new(&self.engine.game, self.network, threads, bytes)?;
        }
        Ok(())
    }

    fn parse_position(&self, words: &[&str]) -> Result<GameLine<G>, BadInput> {
        let split =
            words.iter().position(|word| word.eq_ignore_ascii_case("moves")).unwrap_or(words.len());
        let fen = match words[..split].split_first() {
            Some((kind, [])) if kind.eq_ignore_ascii_case("startpos") => None,
            Some((kind, fields)) if kind.eq_ignore_ascii_case("fen") => Some(fields.join(" ")),
            _ => {
                refuse!("expected 'position startpos' or 'position fen FEN', then perhaps 'moves'")
            }
        };
        self.engine.parse_line(fen.as_deref(), words.get(split + 1..).unwrap_or_default())
    }

    fn go(&mut self, words: &[&str]) -> Result<()> {
        let began = Instant::now();
        let evaluated = self.engine.evaluations();
        let Some(line) = self.line.clone() else { return self.send("bestmove 0000") };
        self.engine.follow(line);
        let Engine { game, search, .. } = &self.engine;
        let proof_size = game.prover().proof_size(search.position());
        let mut go = Go::parse(words, search.mover(), proof_size, self.options.overhead());
        if go.may_hurry && game.moves(search.position()).len() == 1 {
            go.simulations = 1;
        }
        let only: Vec<_> =
            go.moves.iter().flat_map(|text| game.parse_move(search.position(), text)).collect();
        let has_book = self.options.own_book && !go.infinite && go.simulations > 0;
        let book = |game: &G, position: &G::State| {
            has_book.then(|| self.book.choose(game, position, &mut self.random))?
        };
        let level = self.options.level().unwrap_or(Level::TOP);
        let simulations = level.prepare(&mut self.engine.search, go.simulations, only, book);
        let parameters = self.options.parameters;
        let plan = parameters.plan(simulations, go.time.unwrap_or(Duration::MAX));
        self.engine.begin(plan, parameters, random::stream(self.random.random(), "search", &[]));

        let mut clock_began = began;
        let mut reported = began;
        let mut done = self.engine.deepen()?;
        loop {
            let was_pondering = go.ponder;
            if self.take_commands(&mut go, done)? {
                break;
            }
            if was_pondering {
                clock_began = Instant::now();
            }
            let is_late = go.time.is_some_and(|time| clock_began.elapsed() >= time);
            if !go.infinite && !go.ponder && (done || (is_late && self.engine.search.is_ready())) {
                break;
            }
            let was_done = std::mem::replace(&mut done, self.engine.deepen()?);
            if reported.elapsed() >= INFO_INTERVAL
                || (done && !was_done && (go.infinite || go.ponder))
            {
                reported = Instant::now();
                self.report(began)?;
            }
        }
        while !done && !self.engine.search.is_ready() {
            done = self.engine.deepen()?;
        }
        self.report(began)?;
        if self.debug {
            let evaluations = self.engine.evaluations() - evaluated;
            let time = began.elapsed().as_millis();
            self.send(&format!("info string evaluations {evaluations} time {time}"))?;
        }
        self.send_move()
    }

    /// Deals with what has come in during a search, waiting for it if there is nothing else to
    /// do. Returns whether the search must end now.
    fn take_commands(&mut self, go: &mut Go, done: bool) -> Result<bool> {
        let open_ended = go.infinite || go.ponder;
        let first = self.deferred.iter().position(|line| split_command(line).0 != "setoption");
        let waiting =
            first.filter(|&at| open_ended || split_command(&self.deferred[at]).0 == "stop");
        let next = match waiting.and_then(|at| self.deferred.remove(at)) {
            Some(line) => Ok(line),
            None if done && open_ended => self.input.recv().map_err(|_| TryRecvError::Disconnected),
            None => self.input.try_recv(),
        };
        let line = match next {
            Ok(line) => line,
            Err(error) => return Ok(open_ended && error == TryRecvError::Disconnected),
        };
        let is_go_waiting = self.deferred.iter().any(|line| split_command(line).0 == "go");
        match split_command(&line).0 {
            "" => {}
            "isready" => self.send("readyok")?,
            "debug" => self.debug = split_command(&line).1 == ["on"],
            "setoption" => self.deferred.push_back(line),
            "ponderhit" if go.ponder => go.ponder = false,
            "stop" if open_ended || !is_go_waiting => return Ok(true),
            _ if open_ended => {
                self.deferred.insert(first.unwrap_or(self.deferred.len()), line);
                return Ok(true);
            }
            command => {
                self.deferred.push_back(line);
                return Ok(["stop", "quit", "ucinewgame"].contains(&command));
            }
        }
        Ok(false)
    }

    fn report(&mut self, began: Instant) -> Result<()> {
        let lines =
            info::lines(&self.engine.game, &self.engine.search, &self.options, began.elapsed());
        lines.iter().try_for_each(|line| self.send(line))
    }

    fn send_move(&mut self) -> Result<()> {
        let choice = self.engine.choose(self.options.level());
        let Engine { game, search, .. } = &self.engine;
        let Some(choice) = choice else {
            let lost = search.proof().is_some_and(|proof| proof.winner == Some(!search.mover()));
            self.send(if lost { "info depth 0 score mate 0" } else { "info depth 0 score cp 0" })?;
            return self.send("bestmove 0000");
        };
        let line = search.lines().into_iter().find(|line| line.moves[0] == choice);
        let reply = line.and_then(|line| {
            line.moves
                .get(1)
                .map(|&reply| format!(" ponder {}", self.options.write_move(game, reply)))
        });
        let answer = format!(
            "bestmove {}{}",
            self.options.write_move(game, choice),
            reply.unwrap_or_default()
        );
        self.send(&answer)
    }
}
