//! `solve` in the notation of combinatorial game theory, and its certificates.

use serde_json::{Value, json};

use crate::workspace::{Workspace, stderr};

fn column<'a>(answer: &'a Value, field: &str) -> Vec<&'a str> {
    answer["boards"].as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

#[test]
fn sums_get_their_classes_and_values() {
    let workspace = Workspace::new();
    for (game, board, class, value) in [
        ("clobber", "XXO", "L", "↑"),
        ("clobber", "xxo + OOX + xo", "N", "*"),
        ("clobber", "XO | OX", "N", "*"),
        ("clobber", "OOX.OOX", "R", "⇓"),
        ("clobber", "XOXO|OXOX + OXOX|XOXO", "P", "0"),
        ("clobber", "(X)^199O + (X)^198O + ...", "L", "↑395*"),
        ("cannibal", "XXX + OO", "L", "1"),
    ] {
        let answer = workspace.json(&format!("solve {game} --board '{board}'"));
        assert_eq!([&answer["outcome_class"], &answer["value"]], [class, value], "{board}");
    }
}

#[test]
fn the_search_agrees_where_the_value_is_out_of_reach() {
    let workspace = Workspace::new();
    // The last two are a ladder of 40 rungs, and a row of 200 squares.
    for board in ["XOXO|OXOX + XXO", "(OOX)^5 + XO", "(X)^39O|(X)^40", "(.)^180(XO)^10"] {
        let searched = workspace.json(&format!("solve clobber --board '{board}' --value-memory 0"));
        let valued = workspace.json(&format!("solve clobber --board '{board}'"));
        assert_eq!([&searched["value"], &valued["nodes"]], [&Value::Null, &json!(0)], "{board}");
        assert_eq!(searched["outcome_class"], valued["outcome_class"], "{board}");
    }
    let late = workspace.json("solve clobber:2x60 --time 100ms");
    assert_eq!([&late["outcome_class"], &late["value"]], [&json!("unknown"), &Value::Null]);
}

#[test]
fn repetitions_of_xxo_are_multiples_of_up() {
    let answer = Workspace::new().json("solve clobber --board '(XXO)^1..20'");
    let name =
        |ups: usize| ["↑", "⇑"].get(ups - 1).map_or(format!("↑{ups}"), |&name| name.into());
    let expected: Vec<_> = (1..=20usize).map(|n| name(n.div_ceil(2))).collect();
    assert_eq!(column(&answer, "value"), expected);
}

#[test]
fn a_range_of_sizes_gives_one_table_and_resumes() {
    let workspace = Workspace::new();
    let command = "solve clobber:2x1..2x12 --value-memory 1 --dir table";
    let answer = workspace.json(command);
    assert_eq!(column(&answer, "outcome_class").concat(), "NNPNNPNNPNNP");
    assert_eq!(column(&answer, "game")[11], "clobber:2x12");
    let again = workspace.json(command);
    assert!(answer["boards"][11]["nodes"].as_u64() > Some(1000));
    assert_eq!(
        [&again["boards"][11]["nodes"], &again["boards"][11]["outcome_class"]],
        [&json!(0), &json!("P")]
    );
}

#[test]
fn a_file_of_boards_may_come_from_a_spreadsheet() {
    let workspace = Workspace::new();
    workspace.write("boards.csv", "\u{feff}# rows\r\n\"XXO + XO\",\r\n,\r\n (XO)^2..3 \r\n");
    let answer = workspace.json("solve clobber --boards boards.csv");
    assert_eq!(column(&answer, "board"), ["XXO + XO", "(XO)^2", "(XO)^3"]);
    assert_eq!(column(&answer, "value"), ["↑*", "±(*,↑)", "0"]);
}

#[test]
fn a_certificate_verifies_until_it_is_damaged() {
    let workspace = Workspace::new();
    let solved = workspace.json("solve clobber:4x5 --certificate board.zst");
    let checked = workspace.json("verify board.zst");
    assert_eq!(
        [&solved["outcome"], &checked["outcome"], &checked["mover"]],
        ["win", "win", "white"]
    );
    assert_eq!(solved["certificate"]["positions"], checked["positions"]);
    workspace.json("solve cannibal --fen 'PpP/pPp b' --certificate black.zst");
    let checked = workspace.json("verify black.zst");
    assert_eq!(
        [&checked["outcome"], &checked["mover"], &checked["board"]],
        ["loss", "black", "XOX|OXO"]
    );
    workspace.json("solve clobber --board '(XXO)^5 + OX' --certificate sum.zst");
    assert_eq!(workspace.json("verify sum.zst")["outcome_class"], "L");

    let packed = workspace.read("board.zst");
    workspace.write("cut.zst", &packed[..packed.len() - 9]);
    workspace.refuses("verify cut.zst", "cut.zst is not verified");
    let text = sparring_formats::text::read(&workspace.path("board.zst")).unwrap();
    workspace.write("plain.txt", text.replace('\n', "\r\n"));
    assert_eq!(workspace.json("verify plain.txt")["outcome"], "win");
    workspace.write("false.txt", text.replace(text.lines().nth(3).unwrap(), "result X loses"));
    workspace.refuses("verify false.txt", "line 4: the position is not among the claims");
}

#[test]
fn a_search_without_an_outcome_writes_no_certificate() {
    let workspace = Workspace::new();
    let output = workspace.run("solve clobber:8x8 --time 50ms --certificate proof.zst");
    assert!(!output.status.success() && stderr(&output).contains("proof.zst was not written"));
    assert!(workspace.list(".").is_empty());
}

#[test]
fn mistakes_are_refused() {
    let workspace = Workspace::new();
    workspace.write("mine.txt", "XO\nXO|X\n");
    for (arguments, cause) in [
        ("solve clobber --board X0X", "'0' is not X, O or a dot"),
        ("solve clobber --board 'XO XO'", "a row has a space in it"),
        ("solve clobber --board 'XO +'", "a row has no squares"),
        ("solve clobber --board '(XO)3'", "is written (XO)^3"),
        ("solve clobber --board '(XO)^99999999999'", "more than 512 squares"),
        ("solve clobber --board '(XO)^200 + XO|OX'", "the most is 512"),
        ("solve clobber --board '(XO)^3..2'", "from a smaller number"),
        ("solve clobber --boards mine.txt", "mine.txt: line 2"),
        ("solve san-jego --board XO", "not san-jego"),
        ("solve clobber:2x5..2x1", "from a smaller size"),
        ("solve clobber:2x1..2x99999999999", "1 to 512 squares"),
        ("solve clobber:2x1..2x4 --moves", "takes none of"),
        ("solve clobber:2x1..2x4 --certificate new", "for one board"),
        ("solve san-jego:2x2 --certificate new", "for one board of clobber"),
        ("solve clobber:12x12 --certificate new", "at most 128 squares"),
        ("solve clobber:2x2 --certificate mine.txt", "mine.txt exists"),
        ("verify mine.txt", "lacks the line 'sparring certificate"),
        ("verify nowhere", "no file nowhere"),
    ] {
        workspace.refuses(arguments, cause);
    }
    assert_eq!(workspace.list("."), ["./mine.txt"]);
}
