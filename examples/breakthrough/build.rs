//! Lets the trainer find libtorch, and its GPU support, without any environment variable.

fn main() -> Result<(), std::env::VarError> {
    let argument = std::env::var("DEP_SPARRING_LINK_ARG")?;
    println!("cargo::rustc-link-arg-bin=breakthrough={argument}");
    Ok(())
}
