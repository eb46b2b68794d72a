//! One game between a person at the terminal and a player.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use sparring_arena::analysis::{analyse, analysis_of, ask};
use sparring_arena::{Agent, Limit, Player, Turn};
use sparring_games::{Explain, Game, Side, random};
use sparring_search::{Level, Search, Wdl};

use super::board::Board;
use super::clocks::{self, face};
use super::file::GameFile;
use super::record::Record;
use super::screen::{Screen, typed_lines};
use crate::commands::analyse::moves_table;
use crate::console::{self, Output};

const HELP: &str = "\
Type a move, or:
  moves             list the legal moves
  hint              show the player's best moves for you
  undo              take back your last move
  flip              turn the board
  fen               show the position as FEN
  clock white 4:30  correct a clock
  save [FILE]       say where the game is written, or write it to FILE from now on
  resign            give up the game
  quit              leave; `play --resume` goes on
  help              show this";
const HINTS: usize = 3;
const TICK: Duration = Duration::from_millis(100);
/// The game is saved this often while a clock runs, so a kill gives a side at most this much time back.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Session<'a, G: Game> {
    game: &'a G,
    agent: Box<dyn Agent<G> + 'a>,
    limit: Limit,
    /// Whether the agent may search while the person thinks.
    ponders: bool,
    seed: u64,
    record: Record<G>,
    file: GameFile,
    /// When the file was last written, and whether that worked.
    saved: (Instant, bool),
    viewer: Side,
    screen: Screen,
    typed: Receiver<String>,
}

/// What a line of input leads to.
enum Next {
    Ask,
    /// The position, or how it is shown, has changed.
    Redraw,
    Leave,
}

impl<'a, G: Game> Session<'a, G> {
    pub fn new(
        game: &'a G,
        player: &Player,
        record: Record<G>,
        file: GameFile,
        ponders: bool,
        json: bool,
    ) -> Result<Self> {
        let mut agent = player.agent(game, 1, &|| false)?;
        agent.new_game(0, &record.line.position(game));
        agent.set_level(Some(record.level.unwrap_or(Level::TOP)));
        Ok(Self {
            game,
            agent,
            ponders,
            limit: player.limit,
            seed: random::fresh_seed(),
            viewer: if game.explainer().stands_upright() { Side::White } else { record.human },
            record,
            file,
            saved: (Instant::now(), true),
            screen: Screen::new(json),
            typed: typed_lines()?,
        })
    }

    pub fn play(mut self) -> Result<Output> {
        let game = self.game;
        let Record { human, opponent, level, .. } = &self.record;
        let level = level.map(|level| format!(" at level {level}")).unwrap_or_default();
        let greeting = format!("You play {human} against {opponent}{level}. Type a move, or help.");
        self.screen.say(&greeting);
        while self.record.outcome(game).is_none() {
            let state = self.record.line.position(game);
            let mover = game.mover(&state);
            let is_flag_down = self.flagged().is_some();
            self.record
                .clocks
                .iter_mut()
                .for_each(|clocks| clocks.run((!is_flag_down).then_some(mover)));
            if mover != self.record.human && !is_flag_down {
                self.reply(&state)?;
                continue;
            }
            self.draw(&state);
            if matches!(self.take_turn(&state)?, Next::Leave) {
                self.record.conceded = self.flagged().map(|side| (side, "time forfeit"));
                return Ok(self.finish());
            }
        }
        self.draw(&self.record.line.position(game));
        Ok(self.finish())
    }

    fn finish(mut self) -> Output {
        self.record.clocks.iter_mut().for_each(|clocks| clocks.run(None));
        self.save();
        let game = self.game;
        let Record { line, conceded, .. } = &self.record;
        let state = line.position(game);
        let outcome = self.record.outcome(game);
        let reason = match *conceded {
            Some((side, "time forfeit")) => Some(format!("{side} ran out of time")),
            Some((side, _)) => Some(format!("{side} resigned")),
            None => outcome.and(game.explainer().why_over(&state)),
        };
        let mut text =
            outcome.map_or("Game left unfinished.".into(), |end| format!("Game over: {end}."));
        text.extend(reason.iter().map(|reason| format!(" {reason}.")));
        let path = self.file.path().filter(|path| self.saved.1 && path.exists());
        let next = if outcome.is_some() { "`review` goes through it" } else { "--resume goes on" };
        text.extend(path.map(|path| format!("\nThe game is in {}; {next}.", path.display())));
        let moves: Vec<_> = line.moves.iter().map(|&choice| game.uci(choice)).collect();
        let json = json!({
            "moves": moves, "fen": game.fen(&state), "outcome": outcome, "reason": reason,
            "pgn": path.map(Path::to_string_lossy),
        });
        Output::new(text, json)
    }

    fn flagged(&self) -> Option<Side> {
        self.record.clocks?.flagged()
    }

    fn clock_faces(&self) -> Option<String> {
        let [white, black] = self.record.clocks?.for_search().map(|clock| face(clock.left));
        Some(format!("White {white}   Black {black}"))
    }

    fn draw(&self, state: &G::State) {
        let game = self.game;
        let line = &self.record.line;
        let earlier = line.moves.len().checked_sub(1).map(|plies| line.until(plies).position(game));
        let board = Board {
            diagram: game.diagram(state),
            previous: earlier.map(|earlier| game.diagram(&earlier)),
            checked_king: game.explainer().checked_king(state),
            viewer: self.viewer,
        };
        self.screen.draw(&format!("\n{}", board.draw(self.screen.has_colour())));
    }

    /// Writes the game, unless it has neither moves nor a file yet. A failure does not end the game.
    fn save(&mut self) {
        if self.record.line.moves.is_empty() && self.file.path().is_none() {
            return;
        }
        let written = self.file.write(&self.record.to_pgn(self.game));
        if let Some(error) = written.as_ref().err().filter(|_| self.saved.1) {
            console::warn(format!("{error:#}; `save FILE` writes the game elsewhere"));
        }
        self.saved = (Instant::now(), written.is_ok());
    }

    fn make_move(&mut self, mover: Side, choice: G::Move) {
        self.record.play(mover, choice);
        self.agent.observe(0, choice);
        self.save();
    }

    fn reply(&mut self, state: &G::State) -> Result<()> {
        let game = self.game;
        let screen = self.screen;
        let Record { line, clocks, .. } = &self.record;
        let mover = game.mover(state);
        let mut shown = Instant::now();
        let mut turn = Turn::untimed(0, line, state, self.limit, self.seed);
        turn.clocks = clocks.map_or(turn.clocks, |clocks| clocks.for_search());
        turn.is_clock_running = clocks.is_some();
        turn.is_played = true;
        let mut watch = |search: &Search<G>| {
            if let Some(best) = search.best_move().filter(|_| shown.elapsed() >= TICK) {
                let left = clocks.map(|clocks| format!("{}  ", face(clocks.left(mover))));
                let left = left.unwrap_or_default();
                let count = search.simulations();
                let chances = chances(game, mover, search.value().seen_by(mover));
                screen.flash(&format!(
                    "{left}thinking of {}: {chances}, {count} simulations",
                    game.san(state, best)
                ));
                shown = Instant::now();
            }
        };
        let choice = ask(&mut *self.agent, &turn, &|| false, &mut watch)?;
        let value = analysis_of(&*self.agent, choice, mover).value;
        let opinion = value.map(|value| format!("  ({})", chances(game, mover, value)));
        self.make_move(mover, choice);
        screen.say(&format!(
            "{mover} plays {}{}",
            game.san(state, choice),
            opinion.unwrap_or_default()
        ));
        Ok(())
    }

    /// Reads until the position changes or the person leaves.
    fn take_turn(&mut self, state: &G::State) -> Result<Next> {
        loop {
            let Some(typed) = self.read_line()? else { return Ok(Next::Leave) };
            match self.obey(state, &typed)? {
                Next::Ask => {}
                next => return Ok(next),
            }
        }
    }

    /// `None` at the end of the input.
    fn read_line(&mut self) -> Result<Option<String>> {
        let mut faces = self.clock_faces();
        let flagged = self.flagged();
        if let Some(side) = flagged {
            let example = format!("clock {} 0:30", side.to_string().to_lowercase());
            self.screen.say(&format!(
                "{side}'s flag has fallen. `{example}` plays on; `quit` ends the game."
            ));
        }
        self.screen.prompt(faces.as_deref());
        let mut is_pondering = self.ponders && flagged.is_none();
        loop {
            is_pondering = is_pondering && self.agent.ponder()?;
            match self.typed.recv_timeout(if is_pondering { Duration::ZERO } else { TICK }) {
                Ok(line) => return Ok(Some(line)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let now = self.clock_faces();
            if now == faces {
                continue;
            }
            faces = now;
            faces.iter().for_each(|faces| self.screen.update(faces));
            if self.saved.0.elapsed() >= SAVE_INTERVAL {
                self.save();
            }
            if self.flagged() != flagged {
                self.screen.say("");
                return Ok(Some(String::new()));
            }
        }
    }

    fn obey(&mut self, state: &G::State, typed: &str) -> Result<Next> {
        let game = self.game;
        let screen = self.screen;
        let (word, rest) = typed.split_once(' ').unwrap_or((typed, ""));
        match (word.to_lowercase().as_str(), rest.trim()) {
            ("", _) => {}
            ("quit" | "exit" | "q", "") => return Ok(Next::Leave),
            ("help" | "?", _) => screen.say(HELP),
            ("fen", "") => screen.say(&game.fen(state)),
            ("save", path) => self.save_as(path),
            ("clock" | "clocks", correction) => return Ok(self.correct_clock(correction)),
            ("moves", "") => {
                let moves = game.moves(state).into_iter().map(|choice| game.san(state, choice));
                screen.say(&moves.collect::<Vec<_>>().join(" "));
            }
            ("resign", "") => {
                self.record.conceded = Some((self.record.human, "resignation"));
                return Ok(Next::Redraw);
            }
            ("flip", "") => {
                self.viewer = !self.viewer;
                return Ok(Next::Redraw);
            }
            _ if self.flagged().is_some() => {}
            ("hint", "") => self.hint(state)?,
            ("undo", "") if self.undo() => return Ok(Next::Redraw),
            ("undo", "") => screen.say("You have no move to take back."),
            _ => match game.parse_move(state, typed) {
                Ok(choice) => {
                    self.make_move(self.record.human, choice);
                    return Ok(Next::Redraw);
                }
                Err(_) => {
                    let reason =
                        game.explainer().why_illegal(state, typed).map(|why| format!(": {why}"));
                    screen.say(&format!(
                        "'{typed}' is not a legal move{}. Type help for more.",
                        reason.unwrap_or_default()
                    ));
                }
            },
        }
        Ok(Next::Ask)
    }

    fn save_as(&mut self, path: &str) {
        let named =
            Some(Path::new(path)).filter(|&it| !path.is_empty() && Some(it) != self.file.path());
        let text = self.record.to_pgn(self.game);
        let written = match named {
            None => self.file.write(&text),
            named => GameFile::new(named)
                .and_then(|mut file| file.write(&text).map(|()| self.file = file)),
        };
        self.screen.say(&match (written, self.file.path()) {
            (Err(error), _) => format!("{error:#}"),
            (_, path) => format!("The game is in {}.", path.unwrap_or(Path::new("")).display()),
        });
    }

    fn correct_clock(&mut self, correction: &str) -> Next {
        let Some(both) = &mut self.record.clocks else {
            self.screen.say("This game has no clocks; start one with --tc 300+2.");
            return Next::Ask;
        };
        let (name, time) = correction.split_once(' ').unwrap_or_default();
        let is_named =
            |side: &Side| side.to_string().to_lowercase().starts_with(&name.to_lowercase());
        let Some((side, left)) =
            [Side::White, Side::Black].into_iter().find(is_named).zip(clocks::parse(time))
        else {
            self.screen.say("Give a side and its time, as in: clock white 4:30");
            return Next::Ask;
        };
        both.set(side, left);
        self.save();
        Next::Redraw
    }

    fn hint(&mut self, state: &G::State) -> Result<()> {
        self.agent.set_level(None);
        let analysis = analyse(
            self.game,
            &mut *self.agent,
            &self.record.line,
            self.limit,
            self.seed,
            &|| false,
        )?;
        self.agent.set_level(Some(self.record.level.unwrap_or(Level::TOP)));
        let best = &analysis.lines[..HINTS.min(analysis.lines.len())];
        let table = analysis.value.map(|_| moves_table(self.game, state, best));
        self.screen.say(&format!(
            "{}Hint: {}",
            table.unwrap_or_default(),
            self.game.san(state, analysis.best)
        ));
        Ok(())
    }

    /// Goes back to before the person's last move, if there is one.
    fn undo(&mut self) -> bool {
        let Record { line, human, .. } = &self.record;
        let is_own = |&ply: &usize| self.game.mover(&line.until(ply).position(self.game)) == *human;
        let Some(ply) = (0..line.moves.len()).rev().find(is_own) else { return false };
        self.record.truncate(ply);
        self.agent.new_game(0, &self.record.line.position(self.game));
        self.save();
        true
    }
}

/// Formats a value such as `Black 62%`, with the expected margin in a game that has one.
fn chances<G: Game>(game: &G, side: Side, wdl: Wdl) -> String {
    let margin = (game.shape().max_margin > 0).then(|| format!(" by {:+.1}", wdl.margin));
    format!("{side} {:.0}%{}", 100.0 * wdl.score(), margin.unwrap_or_default())
}
