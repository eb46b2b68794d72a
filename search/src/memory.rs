/// How a player shares its memory out, in bytes. What is left over is for lists and tables while they grow.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub tree: usize,
    pub cache: usize,
    pub solver: usize,
}

impl Memory {
    pub fn within(bytes: usize) -> Self {
        Self { tree: bytes / 8 * 5, cache: bytes / 4, solver: bytes / 16 }
    }
}
