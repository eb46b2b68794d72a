//! Links the module with libtorch, if it is built with that feature.

#[path = "../model/link.rs"]
mod link;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Some(libraries) = link::libraries() {
        println!("cargo::rustc-link-arg-cdylib={}", link::argument(&libraries));
    }
}
