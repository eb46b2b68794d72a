//! Each target hands any bytes to a parser, uses whatever it accepts, and must not panic.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::mpsc::channel;
use std::time::Instant;

use sparring_arena::stats::Sprt;
use sparring_arena::{Declared, PlayerSpec, read_info};
use sparring_checkpoints::Checkpoint;
use sparring_formats::book::{Book, BookText};
use sparring_formats::{pgn, puzzles};
use sparring_games::solver::Entry;
use sparring_games::{ClobberBoard, Crazyhouse, Explain, Game, GameLine, GameSpec, with_game};
use sparring_network::{Architecture, Folded, Weights};
use sparring_nnue::{Cost, Folder, History, Nnue, Variant};
use sparring_onnx::Export;
use sparring_player::uci;
use sparring_player::web::Page;
use sparring_records::{Record, v1};
use sparring_search::{Analysis, Batch, Evaluator, Line, Wdl};
use sparring_simd::{Quantisation, SimdNetwork};
use sparring_solver::{Header, Options, Solver, write_table};
use sparring_storage::container::{Format, Reader, Writer};

pub type Target = fn(&[u8]);

/// Each target has a folder of its name in `fuzz/cases`.
pub const TARGETS: [(&str, Target); 13] = [
    ("fen", fen),
    ("moves", moves),
    ("players", players),
    ("uci", uci),
    ("page", page),
    ("host", host),
    ("checkpoint", checkpoint),
    ("export", export),
    ("replay", replay),
    ("solver", solver),
    ("student", student),
    ("board", board),
    ("certificate", certificate),
];

fn games() -> impl Iterator<Item = GameSpec> {
    ["crazyhouse", "clobber", "cannibal", "san-jego", "connect-four"]
        .into_iter()
        .flat_map(str::parse)
}

/// Does with a position what self-play and matches would.
fn exercise<G: Game>(game: &G, state: &G::State) {
    game.encode(state, &mut vec![0; game.shape().input_len()]);
    let fen = game.fen(state);
    assert_eq!(game.parse_fen(&fen).map(|again| game.fen(&again)).ok(), Some(fen));
    game.canonical(state);
    for &symmetry in game.symmetries(state) {
        game.transform(state, symmetry);
    }
    let moves = game.moves(state);
    if game.outcome(state, &moves).is_none() {
        game.solve(state, &moves, 8);
    }
    for &choice in moves.iter().step_by(moves.len() / 8 + 1) {
        assert!(usize::from(game.action(state, choice)) < game.shape().actions());
        for text in [game.uci(choice), game.san(state, choice), game.pgn_move(state, choice)] {
            assert_eq!(game.parse_move(state, &text).ok(), Some(choice));
        }
        let next = game.after(state, choice);
        game.transform(&next, game.symmetries(&next)[game.symmetries(&next).len() - 1]);
        game.ending(&next);
    }
}

fn fen(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let _ = (puzzles::parse(&text), Crazyhouse.explainer().fen_warning(&text));
    for spec in games().flat_map(|spec| spec.sized_for(&text)) {
        with_game!(spec, game => game.parse_fen(&text).iter().for_each(|s| exercise(&game, s)));
    }
}

fn moves(data: &[u8]) {
    let typed = String::from_utf8_lossy(data);
    for spec in games() {
        with_game!(spec, game => game.explainer().why_illegal(&game.start(), typed.lines().next().unwrap_or("")));
    }
    let Ok(mut reader) = pgn::Reader::new(data) else { return };
    while let Ok(Some(entry)) = reader.next_game() {
        let _ = (entry.contradiction(None), entry.is_forfeit());
        for spec in games() {
            with_game!(spec, game => {
                if let Ok(line) = entry.replay(&game) {
                    exercise(&game, &line.position(&game));
                    check_rewriting(&game, &entry, &line);
                }
            });
        }
    }
}

/// A game that is written again has the same moves and as many notes on each.
fn check_rewriting<G: Game>(game: &G, entry: &pgn::Entry, line: &GameLine<G>) {
    let text = pgn::write(game, pgn::Tags::default(), line, None, entry.notes());
    let mut reader = pgn::Reader::new(text.as_bytes()).expect("text can be read");
    let again = reader.next_game().expect("text can be read").expect("the text holds a game");
    assert_eq!(again.replay(game).map(|line| line.moves).as_ref(), Ok(&line.moves), "{text}");
    let counts = |entry: &pgn::Entry| entry.notes().iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(counts(&again), counts(entry), "{text}");
}

fn players(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    if let Ok(PlayerSpec { limit: Some(limit), .. }) = text.parse() {
        assert!(!limit.to_string().is_empty());
    }
    if let Ok(spec) = text.parse::<PlayerSpec>() {
        let _ = spec.with_absolute_paths();
    }
    if let Ok(spec) = text.parse::<GameSpec>() {
        assert_eq!(spec.to_string().parse().ok(), Some(spec));
    }
    let _ = text.parse::<Sprt>();
}

fn uci(data: &[u8]) {
    static NETWORK: LazyLock<Export> = LazyLock::new(|| {
        let architecture = Architecture::new(&Crazyhouse.shape(), 1, 1);
        let weights = Weights::new(architecture, vec![0.01; architecture.size()]);
        let model = sparring_onnx::write(
            &Folded::new(&weights),
            &sparring_search::Parameters::PLAY,
            0,
            "crazyhouse",
            &Crazyhouse.shape(),
        );
        Export::parse(&model).expect("an export can be read")
    });
    let (input, lines) = channel();
    for line in String::from_utf8_lossy(data).lines() {
        // A host may ask for gigabytes and hundreds of threads, and gets them.
        let is_greedy = ["hash", "threads"].iter().any(|name| line.to_lowercase().contains(name))
            && line.bytes().filter(u8::is_ascii_digit).count() > 1;
        // It may also ask for a search of days.
        for line in [line, "stop"].into_iter().filter(|_| !is_greedy) {
            let _ = input.send(line.to_owned());
        }
    }
    drop(input);
    uci::serve(&Crazyhouse, &NETWORK, None, &lines, &mut std::io::sink(), 0)
        .expect("no command is fatal");
}

/// The bytes are tried as a request, and as pasted text. The player takes the first legal move.
fn page(data: &[u8]) {
    let pasted = serde_json::json!({ "moves": [], "text": String::from_utf8_lossy(data) });
    for request in [data, pasted.to_string().as_bytes()] {
        Page::new(&Crazyhouse).respond(request, &mut |line, _| {
            let best = Crazyhouse.moves(&line.position(&Crazyhouse))[0];
            let lines =
                vec![Line { moves: vec![best], prior: 1.0, visits: 0, value: None, proof: None }];
            Ok(Analysis { best, lines, value: Some(Wdl::default()), proof: None })
        });
    }
}

/// The bytes are an outside engine's output. Each line is also tried as an option's name and value.
fn host(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let mut declared = Declared::default();
    for line in text.lines() {
        declared.note(line);
        read_info(&Crazyhouse, &Crazyhouse.start(), line);
        let (name, value) = line.split_once('=').unwrap_or_default();
        let _ = declared.command(name, value);
    }
}

fn checkpoint(data: &[u8]) {
    if let Ok(checkpoint) = Checkpoint::parse(data, Path::new("")) {
        Folded::new(&checkpoint.weights);
        let _ = checkpoint.description.game.parse::<GameSpec>();
    }
}

fn export(data: &[u8]) {
    let Ok(network) = Export::parse(data) else { return };
    let Ok(spec) = network.game.parse::<GameSpec>() else { return };
    with_game!(spec, game => {
            let mut batch = Batch::default();
            batch.push(&game, &game.start(), &game.moves(&game.start()));
            for quantisation in [None, Some(Quantisation::Int16), Some(Quantisation::Int8)] {
                if network.check_plays(&game).is_ok() {
    let _ = SimdNetwork::new(&network.network, game.shape(), quantisation).evaluate(&mut batch);
    }
            }
        });
}

/// The bytes are the contents of a saved table: its seed, its nodes and its entries.
fn solver(data: &[u8]) {
    let Ok((seed, nodes, entries)) = postcard::from_bytes::<(u64, u64, Vec<Entry>)>(data) else {
        return;
    };
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let spec: GameSpec = "clobber:3x4".parse().expect("that is a game");
    let header = Header { game: spec.to_string(), seed, nodes };
    write_table(folder.path(), &header, entries.into_iter()).expect("the table can be written");
    let options = Options {
        threads: 1,
        table_bytes: 1 << 16,
        folder: Some(folder.path().into()),
        ..Options::default()
    };
    with_game!(spec, game => {
        let mut solver = Solver::new(&game, &options, &|_| false);
        let _ = solver.as_mut().map(|solver| solver.prove(&game.start()).and(solver.search.save()));
    });
}

/// The text is tried as a board in the solver's notation, and as an opening book.
fn board(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    if let Ok(board) = ClobberBoard::parse(&text, data.len() % 2 == 1) {
        let again = ClobberBoard::parse(&board.to_string(), data.len() % 2 == 1);
        assert_eq!(again.map(|again| again.square_count()), Ok(board.square_count()));
        board.value(1 << 14, &|| false);
    }
    if let Ok(book) = Book::parse(&Crazyhouse, &BookText { name: "book".into(), text: text.into() })
    {
        book.moves(&Crazyhouse, &Crazyhouse.start());
    }
}

/// What the checker accepts must agree with the board's value, where that is cheap.
fn certificate(data: &[u8]) {
    let Ok(theorem) = sparring_checker::verify(&|| Ok(Box::new(data)), 1, 1 << 20) else { return };
    let board =
        ClobberBoard::parse(&theorem.board, theorem.rules == "cannibal").expect("it is a board");
    if let Some(value) = board.value(1 << 22, &|| false) {
        assert!((0..2).all(|side| theorem.wins[side].is_none_or(|wins| wins == value.wins[side])));
    }
}

/// The bytes are the contents of a distillation's two kinds of file: some labels, and a student.
fn student(data: &[u8]) {
    type Labels = (Variant, Vec<u8>, Vec<i16>);
    type Student = (Variant, History, Vec<f32>, Vec<Vec<i16>>);
    let Ok((cost, labels, student)) = postcard::from_bytes::<(Cost, Labels, Student)>(data) else {
        return;
    };
    let directory = tempfile::tempdir().expect("there is a temporary folder");
    let create = |name: &str, tag: &[u8; 4]| {
        let format = Format { tag: *tag, version: 1, max_frame_bytes: 1 << 20 };
        Writer::create(&directory.path().join(name), format)
    };
    let written = create("labels/only.labels", b"LABL").and_then(|mut shard| {
        shard.push(&cost)?;
        shard.push(&labels)?;
        shard.push(&labels)?;
        shard.finish()?;
        let mut file = create("student", b"STUD")?;
        file.push(&student)?;
        file.finish()
    });
    written.expect("the files can be written");
    let (variant, History { teacher, .. }, ..) = student;
    let Ok((folder, mut student)) = Folder::open(directory.path(), variant, teacher, None) else {
        return;
    };
    let _ = sparring_nnue::train(&folder, &mut student, Instant::now(), &|| false, &mut |_| {});
    let _ = Nnue::new(&student);
}

/// The bytes are tried as a container, and also as a frame's contents: no mutation would get past
/// the checksum.
fn replay(data: &[u8]) {
    let format = Format { tag: *b"GAME", version: 2, max_frame_bytes: 64 << 20 };
    if let Ok(mut reader) = Reader::new(data, Path::new(""), format)
        && reader.frame::<String>().is_ok()
    {
        while let Ok(Some(_)) = reader.next_frame::<Vec<Record>>() {}
    }
    let old = postcard::from_bytes::<Vec<v1::Record>>(data).into_iter().flatten();
    let new = postcard::from_bytes::<Vec<Record>>(data).into_iter().flatten();
    for record in old.map(Record::from).chain(new) {
        record.value_targets(0.9);
        for spec in games() {
            with_game!(spec, game => {
                record.replay(&game).iter().for_each(|replayed| exercise(&game, &replayed.end));
            });
        }
    }
}
