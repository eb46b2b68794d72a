use std::io::{BufRead, Write};

use anyhow::Result;
use serde_json::json;
use sparring_arena::analysis::ask;
use sparring_arena::{Agent, Limit, PlayerSpec, TunedPlayer};
use sparring_games::files::book::Opening;
use sparring_games::{Game, Side};

use super::analyse::{game_for, moves_table};
use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::players::Loaded;

const HELP: &str = "Type a move, or: moves, hint, undo, help, quit.";
const HINTS: usize = 3;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    player: PlayerSpec,
    /// [default: what the network was trained on]
    #[arg(long)]
    game: Option<String>,
    /// Start from this position, or from a random layout
    #[arg(long, alias = "start", value_name = "FEN|random")]
    fen: Option<String>,
    /// The side that you play
    #[arg(long, default_value = "white", value_parser = ["white", "black"], ignore_case = true)]
    side: String,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments, json: bool) -> Result<Output> {
    let loaded =
        Loaded::new(catalog, &arguments.player, &arguments.machine.resolve()?, Limit::Count(800))?;
    let game = game_for(catalog, &loaded, arguments.game.as_deref(), arguments.fen.as_deref())?;
    game.commands().play(&loaded.player, arguments, json)
}

pub fn play<G: Game>(
    game: &G,
    player: &TunedPlayer,
    arguments: &Arguments,
    json: bool,
) -> Result<Output> {
    let human =
        if arguments.side.eq_ignore_ascii_case("white") { Side::White } else { Side::Black };
    let start = crate::positions::start(game, arguments.fen.as_deref())?;
    let (agent, line) = (player.agent(game, 1, &|| false)?, Opening { start, moves: Vec::new() });
    Session { game, player, agent, line, human, json }.play()
}

struct Session<'a, G: Game> {
    game: &'a G,
    player: &'a TunedPlayer,
    agent: Box<dyn Agent<G> + 'a>,
    line: Opening<G>,
    human: Side,
    /// Keeps stdout for the result.
    json: bool,
}

impl<G: Game> Session<'_, G> {
    fn play(mut self) -> Result<Output> {
        let game = self.game;
        self.show(&format!("You play {} against {}. {HELP}", self.human, self.player.name));
        loop {
            let state = self.line.position(game);
            let ending = game.ending(&state);
            if ending.is_none() && game.mover(&state) != self.human {
                let choice = self.think()?;
                self.show(&format!("{} plays {}", !self.human, game.san(&state, choice)));
                self.line.moves.push(choice);
                continue;
            }
            self.show(&format!("\n{}", game.diagram(&state)));
            if ending.is_some() || !self.take_turn(&state)? {
                let text = ending
                    .map_or("Game left unfinished.".into(), |end| format!("Game over: {end}."));
                let moves: Vec<_> =
                    self.line.moves.iter().map(|&choice| game.uci(choice)).collect();
                return Ok(Output::new(
                    text,
                    json!({ "moves": moves, "fen": game.fen(&state), "outcome": ending }),
                ));
            }
        }
    }

    /// Reads until the position changes. Returns whether the person is still playing.
    fn take_turn(&mut self, state: &G::State) -> Result<bool> {
        let game = self.game;
        loop {
            self.write("> ");
            let mut bytes = Vec::new();
            if std::io::stdin().lock().read_until(b'\n', &mut bytes)? == 0 {
                return Ok(false);
            }
            let typed = String::from_utf8_lossy(&bytes);
            match typed.trim().to_lowercase().as_str() {
                "" => {}
                "quit" | "exit" | "resign" | "q" => return Ok(false),
                "help" | "?" => self.show(HELP),
                "moves" => {
                    let moves: Vec<_> =
                        game.moves(state).iter().map(|&choice| game.san(state, choice)).collect();
                    self.show(&moves.join(" "));
                }
                "hint" => self.hint(state)?,
                "undo" if self.undo() => return Ok(true),
                "undo" => self.show("You have no move to take back."),
                _ => match game.parse_move(state, typed.trim()) {
                    Ok(choice) => {
                        self.line.moves.push(choice);
                        return Ok(true);
                    }
                    Err(error) => self.show(&format!("{error}. {HELP}")),
                },
            }
        }
    }

    fn think(&mut self) -> Result<G::Move> {
        self.agent.new_game(0, &self.line.position(self.game));
        ask(self.game, &mut *self.agent, &self.line, self.player.limit, &|| false)
    }

    fn hint(&mut self, state: &G::State) -> Result<()> {
        let choice = self.think()?;
        let lines = self.agent.search(0).map(|search| search.lines());
        let table =
            lines.map(|lines| moves_table(self.game, state, &lines[..HINTS.min(lines.len())]));
        self.show(&format!("{}Hint: {}", table.unwrap_or_default(), self.game.san(state, choice)));
        Ok(())
    }

    /// Goes back to before the person's last move, if there is one.
    fn undo(&mut self) -> bool {
        let mut earlier = self.line.clone();
        while earlier.moves.pop().is_some() {
            if self.game.mover(&earlier.position(self.game)) == self.human {
                self.line = earlier;
                return true;
            }
        }
        false
    }

    fn show(&self, text: &str) {
        self.write(&format!("{text}\n"));
    }

    fn write(&self, text: &str) {
        let mut screen: Box<dyn Write> =
            if self.json { Box::new(std::io::stderr()) } else { Box::new(std::io::stdout()) };
        let _ = screen.write_all(console::harmless(text).as_bytes()).and_then(|()| screen.flush());
    }
}
