#![allow(clippy::unwrap_used)]

/// The saved cases are the fuzzer's seeds, and include the inputs that it has found to fail.
#[test]
fn no_stored_case_panics() {
    for (name, target) in sparring_fuzz::TARGETS {
        let folder = format!("{}/cases/{name}", env!("CARGO_MANIFEST_DIR"));
        let cases: Vec<_> = std::fs::read_dir(folder).unwrap().map(Result::unwrap).collect();
        assert!(!cases.is_empty(), "{name} has no cases");
        for case in cases {
            println!("{}", case.path().display());
            target(&std::fs::read(case.path()).unwrap());
        }
    }
}
