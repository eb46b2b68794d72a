//! Opening books: building one, and playing by it.

use std::io::Write;
use std::process::Stdio;

use sparring_arena::{Limit, Player, Role, Turn, analysis};
use sparring_checkpoints::shipped_book;
use sparring_formats::book::{Book, BookText};
use sparring_games::solver::{self, Attempt, Prove, Table};
use sparring_games::{Clobber, Game, GameLine, Side};
use sparring_solver::{Options, Solver};

use crate::workspace::Workspace;

/// No search would choose this.
const ODD_BOOK: &str =
    "fen\tbest_moves\nrnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1\tNa3\n";

#[test]
fn a_book_of_a_won_board_has_only_winning_moves_and_resumes() {
    let workspace = Workspace::new();
    let command = "book mcts,sims=50 --game clobber:4x6 --side black --out book.tsv --threads 1";
    let built = workspace.json(command);
    assert!(built["complete"] == true && built["positions"].as_u64() > Some(5), "{built}");
    let text = workspace.text("book.tsv");

    let game = Clobber::<1>::new("clobber:4x6".parse().unwrap());
    let book = Book::parse(&game, &BookText::read(&workspace.path("book.tsv")).unwrap()).unwrap();
    let mut solver = Solver::new(&game, &Options::default(), &|_| false).unwrap();
    for first in game.moves(&game.start()) {
        let position = game.after(&game.start(), first);
        let replies = book.moves(&game, &position);
        assert!(!replies.is_empty(), "{}", game.fen(&position));
        for reply in replies {
            let proof = solver.prove(&game.after(&position, reply)).unwrap().unwrap();
            assert_eq!(proof.winner, Some(Side::Black), "{}", game.fen(&position));
        }
    }

    let (kept, _) = text.trim_end().rsplit_once('\n').unwrap();
    workspace.write("book.tsv", format!("{kept}\n# mine"));
    let resumed = workspace.json(command);
    assert!(
        resumed["added"].as_u64() >= Some(1)
            && workspace.text("book.tsv").starts_with(&format!("{kept}\n# mine\n"))
    );
    assert_eq!(workspace.json(command)["added"], 0);
}

#[test]
fn the_shipped_book_answers_every_line_until_the_solver_in_search_takes_over() {
    let game = Clobber::<1>::new("clobber".parse().unwrap());
    let book = Book::parse(&game, &shipped_book("pretrained:clobber").unwrap().unwrap()).unwrap();
    let mut seen = std::collections::HashSet::new();
    let as_white = book.moves(&game, &game.start());
    assert!(!as_white.is_empty());
    let mut open = vec![game.start()];
    open.extend(as_white.into_iter().map(|choice| game.after(&game.start(), choice)));
    while let Some(opponents_turn) = open.pop() {
        for choice in game.moves(&opponents_turn) {
            let position = game.after(&opponents_turn, choice);
            if game.prover().proof_size(&position) > Some(1 << 12)
                && seen.insert(game.canonical(&position).0)
            {
                let replies = book.moves(&game, &position);
                assert!(!replies.is_empty(), "{}", game.fen(&position));
                open.extend(replies.into_iter().map(|reply| game.after(&position, reply)));
            }
        }
    }
    assert!(seen.len() > 1000);
    let large = Clobber::<2>::new("clobber:10x10".parse().unwrap());
    let book =
        Book::parse(&large, &shipped_book("pretrained:clobber:10x10").unwrap().unwrap()).unwrap();
    assert!(!book.moves(&large, &large.start()).is_empty());
    for first in large.moves(&large.start()) {
        assert!(!book.moves(&large, &large.after(&large.start(), first)).is_empty());
    }
}

/// Returns a winning move if there is one, and else the one whose refutation takes the solver most nodes. Where
/// that would take minutes to find out, the solver's estimate stands in for it.
fn most_stubborn_move<G: Game>(game: &G, position: &G::State) -> G::Move {
    let is_affordable = game.prover().proof_size(position) <= Some(1 << 16);
    let worth = |&choice: &G::Move| {
        let next = game.after(position, choice);
        if !is_affordable {
            return (false, game.prover().proof_size(&next).unwrap());
        }
        let mut table = Table::default();
        table.reserve(1 << 17, usize::MAX);
        let mut attempt = Attempt::new(&table, u64::MAX);
        let winner = solver::prove(game, &next, &mut attempt).unwrap().winner;
        (winner == Some(game.mover(position)), attempt.nodes)
    };
    game.moves(position).into_iter().max_by_key(worth).unwrap()
}

/// All 49 first moves take minutes, so they wait for `SPARRING_LONG=1`.
#[test]
fn level_10_wins_as_black_on_5x6_against_the_most_stubborn_play() {
    let game = Clobber::<1>::new("clobber".parse().unwrap());
    let spec = "pretrained:clobber,level=10".parse().unwrap();
    let player = Player::load(&spec, Role::Competitor, Limit::Count(0), None, &mut drop).unwrap();
    let mut agent = player.agent(&game, 1, &|| false).unwrap();
    let step = if std::env::var_os("SPARRING_LONG").is_some() { 1 } else { 25 };
    for (seed, first) in (0..).zip(game.moves(&game.start())).step_by(step) {
        let mut line = GameLine { start: game.start(), moves: vec![first] };
        let mut position = line.position(&game);
        while game.ending(&position).is_none() {
            let turn =
                Turn { is_played: true, ..Turn::untimed(0, &line, &position, player.limit, seed) };
            let choice = match game.mover(&position) {
                Side::Black => analysis::answer(&game, &mut *agent, &turn, &|| false).unwrap().best,
                Side::White => most_stubborn_move(&game, &position),
            };
            line.moves.push(choice);
            game.play(&mut position, choice);
        }
        assert_eq!(game.ending(&position).unwrap().winner, Some(Side::Black), "{line:?}");
    }
}

#[test]
fn a_book_is_used_in_games_at_full_strength_and_nowhere_else() {
    let workspace = Workspace::new();
    workspace.write("odd.tsv", ODD_BOOK);
    let player = "pretrained:crazyhouse,sims=8,book=odd.tsv";
    assert!(
        workspace
            .typing(&format!("play {player} --side black"), "quit\n")
            .contains("White plays Na3")
    );
    assert_ne!(workspace.json(&format!("analyse {player}"))["best_move"], "b1a3");

    workspace.write("start.epd", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -\n");
    workspace
        .json(&format!("match {player} random --games 2 --openings start.epd --pgn games.pgn"));
    assert!(workspace.text("games.pgn").contains("1. Na3"));

    workspace.json("export pretrained:crazyhouse --format engine --book odd.tsv --out engine");
    let program = workspace.path("engine/sparring-engine");
    let mut engine = std::process::Command::new(program)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let script = "go nodes 8\nsetoption name OwnBook value false\ngo nodes 8\n";
    engine.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    let said = String::from_utf8(engine.wait_with_output().unwrap().stdout).unwrap();
    let is_from_book = said
        .lines()
        .filter(|line| line.starts_with("bestmove"))
        .map(|line| line.starts_with("bestmove b1a3"));
    assert_eq!(is_from_book.collect::<Vec<_>>(), [true, false]);
}

#[test]
fn mistakes_are_refused() {
    let workspace = Workspace::new();
    workspace.write("odd.tsv", ODD_BOOK);
    workspace.write("other.tsv", "game\tfen\tbest_moves\tvalue\ncannibal:2x1\tPp w\ta1b1\t\n");
    for (arguments, cause) in [
        ("match pretrained:clobber,book=odd.tsv random", "odd.tsv: line 2"),
        ("match pretrained:clobber,book=nowhere random", "cannot read nowhere"),
        ("match random,book=odd.tsv random", "'book' is for a network or mcts"),
        ("match pretrained:clobber,memory=1 random", "memory is from 16"),
        ("export pretrained:clobber --format onnx --book odd.tsv --out new", "--book is for"),
        ("export pretrained:clobber --format engine --book other.tsv --out new", "of cannibal:2x1"),
        ("book pretrained:clobber --out other.tsv", "of cannibal:2x1"),
        ("book pretrained:crazyhouse --out odd.tsv", "odd.tsv exists"),
        ("book random --game clobber --out new", "a network or mcts"),
        ("book pretrained:clobber --time 0s --out new", "too short"),
    ] {
        workspace.refuses(arguments, cause);
    }
    assert_eq!(workspace.list("."), ["./odd.tsv", "./other.tsv"]);
}
