mod devices;
mod selftest;
mod session;

use anyhow::Result;

use crate::catalog::Catalog;
use crate::console::Output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also train and play in every way that uses a GPU, which takes under nine minutes
    #[arg(long)]
    full: bool,
    /// The devices of --full [default: the first GPU, or else two CPU devices that are driven as GPUs are]
    #[arg(long, requires = "full")]
    device: Option<String>,
}

pub fn run(catalog: &dyn Catalog, arguments: Arguments) -> Result<Output> {
    if arguments.full { selftest::run(catalog, arguments.device) } else { devices::check(catalog) }
}
