//! Included by the tests that compare with the reference data beside the checkout.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

/// A file of the reference data. Without it the calling test is skipped, aloud.
pub fn file(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data").join(name);
    if path.exists() {
        return Some(path);
    }
    assert!(std::env::var_os("SPARRING_TEST_ALL").is_none(), "{name} is missing");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // Unlike `eprintln!`, this is not captured by the test runner.
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: needs ../shared/data/{name}");
    None
}

/// The rows of a table by column name; none if it is missing.
pub fn rows(name: &str) -> Vec<HashMap<String, String>> {
    let Some(path) = file(name) else { return Vec::new() };
    let text = std::fs::read_to_string(path).expect("the table is readable");
    let mut lines = text.lines().map(|line| line.split('\t').map(String::from));
    let header = lines.next().expect("the table has a header");
    let rows: Vec<_> = lines.map(|cells| header.clone().zip(cells).collect()).collect();
    assert!(!rows.is_empty(), "{name} has no rows");
    rows
}
