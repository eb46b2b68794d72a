//! Links the program `sparring-libtorch`, and tells a crate that depends on this one how to do the same.

#[path = "../model/link.rs"]
mod link;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let Some(libraries) = link::libraries() else {
        // This argument changes nothing, so a dependent's build script can pass it on in either build.
        println!("cargo::metadata=link_arg=-L.");
        return;
    };
    let argument = link::argument(&libraries);
    for targets in ["bin=sparring-libtorch", "tests", "examples"] {
        println!("cargo::rustc-link-arg-{targets}={argument}");
    }
    println!("cargo::rustc-env=SPARRING_LIBTORCH_LIBRARIES={libraries}");
    println!("cargo::metadata=link_arg={argument}");
}
