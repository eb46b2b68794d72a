use anyhow::Result;
use serde_json::json;
use sparring_arena::analysis::{self, proved_result};
use sparring_arena::{Limit, Player, PlayerSpec, Role};
use sparring_games::{Game, GameLine, Side, random};
use sparring_search::{Line, Proof, Wdl};

use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::players::{self, game_for};
use crate::{positions, signals};

const LINE_SHOWN: usize = 8;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    player: PlayerSpec,
    /// The position, which also gives the board size; or a random layout [default: the start]
    #[arg(long, value_name = "FEN|random")]
    fen: Option<String>,
    /// Moves to play from there first, such as "e4 e5 Nf3"
    #[arg(long, value_name = "MOVE", num_args = 1..)]
    moves: Vec<String>,
    /// [default: what the network was trained on]
    #[arg(long)]
    game: Option<String>,
    /// How many moves to show; JSON always has them all
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    #[command(flatten)]
    machine: MachineOptions,
}

impl Arguments {
    /// The FEN and the moves, without their numbers. As in UCI, `--fen` may go on with `moves …`.
    fn position(&self) -> (Option<&str>, Vec<&str>) {
        let split = self.fen.as_deref().map(|fen| fen.split_once(" moves").unwrap_or((fen, "")));
        let (fen, moves) = split.unzip();
        let texts = moves.into_iter().chain(self.moves.iter().map(String::as_str));
        let words = texts.flat_map(|text| text.split([' ', ',', '.', '\t', '\n']));
        let is_move = |word: &&str| *word == "0000" || !word.bytes().all(|b| b.is_ascii_digit());
        (fen.filter(|fen| fen.trim() != "startpos"), words.filter(is_move).collect())
    }
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let player = players::load(
        &arguments.player,
        Role::Analyst,
        &arguments.machine.resolve()?,
        Limit::Count(800),
    )?;
    let game = game_for(catalog, &player, arguments.game.as_deref(), arguments.position().0)?;
    game.commands().analyse(&player, arguments)
}

pub fn analyse<G: Game>(game: &G, player: &Player, arguments: &Arguments) -> Result<Output> {
    let (fen, moves) = arguments.position();
    let line = GameLine::parse(game, positions::start(game, fen)?, moves)?;
    let start = line.position(game);
    let board = game.diagram(&start);
    let fen = game.fen(&start);
    if let Some(outcome) = game.ending(&start) {
        let json = json!({ "fen": fen, "best_move": null, "moves": [], "outcome": outcome });
        return Ok(Output::new(format!("{board}\nThe game is over: {outcome}."), json));
    }
    let stop = signals::watch()?;
    let mut agent = player.agent(game, 1, &stop)?;
    let analysis =
        analysis::analyse(game, &mut *agent, &line, player.limit, random::fresh_seed(), &stop)?;
    let start = &start;
    let lines = &analysis.lines;
    let mut text = format!("{board}\n\n");
    if analysis.value.is_some() {
        text += &moves_table(game, start, &lines[..arguments.top.min(lines.len())]);
    }
    text += &format!("Best move: {}", game.san(start, analysis.best));
    Ok(Output::new(text, analysis::to_json(game, start, &analysis)))
}

pub fn moves_table<G: Game>(game: &G, state: &G::State, lines: &[Line<G::Move>]) -> String {
    let mover = game.mover(state);
    let mut rows = vec![
        ["move", "visits", "policy", "win", "draw", "loss", "margin", "proof", "line"]
            .map(String::from)
            .to_vec(),
    ];
    for line in lines {
        let seen = line.value.map(|value| value.seen_by(mover));
        let chance = |pick: fn(Wdl) -> f32| {
            seen.map_or("-".into(), |seen| console::percent(pick(seen).into()))
        };
        let mut state = state.clone();
        let mut written = line.moves.iter().take(LINE_SHOWN).map(|&choice| {
            let san = game.san(&state, choice);
            game.play(&mut state, choice);
            san
        });
        rows.push(vec![
            written.next().unwrap_or_default(),
            line.visits.to_string(),
            console::percent(line.prior.into()),
            chance(|seen| seen.win),
            chance(|seen| seen.draw),
            chance(|seen| seen.loss),
            seen.map_or("-".into(), |seen| format!("{:+.1}", seen.margin)),
            line.proof.map(|proof| proof_text(proof, mover)).unwrap_or_default(),
            written.collect::<Vec<_>>().join(" "),
        ]);
    }
    if game.shape().max_margin == 0 {
        rows.iter_mut().for_each(|row| drop(row.remove(6)));
    }
    console::table(&rows, true)
}

fn proof_text(proof: Proof, mover: Side) -> String {
    let result = proved_result(proof, mover);
    match (proof.margin, proof.exact) {
        (0, _) if proof.winner.is_some() => format!("{result} within {} plies", proof.plies),
        (0, _) => result.into(),
        (margin, true) => format!("{result} by {margin}"),
        (margin, false) => format!("{result} by {margin} or more"),
    }
}
