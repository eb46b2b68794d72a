use std::collections::BTreeSet;
use std::process::Command;

#[test]
fn only_the_model_and_what_trains_it_depend_on_libtorch() {
    let arguments =
        "tree --offline --workspace --invert torch-sys --edges all --prefix none --format {p}";
    let output = crate::workspace::succeeded(
        Command::new(env!("CARGO")).args(arguments.split(' ')).output().unwrap(),
    );
    let tree = String::from_utf8(output.stdout).unwrap();
    let ours: BTreeSet<_> =
        tree.split_whitespace().filter(|word| word.starts_with("sparring")).collect();
    assert_eq!(ours, ["sparring", "sparring-model", "sparring-training"].into());
    assert!(!include_str!("../../Cargo.toml").contains("\ntch"), "the command line names tch");
}
