//! How much memory this process may use.

use std::fs;
use std::path::Path;

use sysinfo::{MemoryRefreshKind, System};

/// Returns the machine's memory in bytes, or less if a container, Slurm or systemd has set a limit.
pub fn memory_limit() -> Option<f64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let total = Some(system.total_memory()).filter(|&bytes| bytes > 0)?;
    Some(limit_under(Path::new("/"), total as f64))
}

/// A cgroup's limit binds all that are below it, so the ancestors of the process's own count too. Any of
/// them may lack the memory controller, and then has no such file. Only Linux has cgroups.
fn limit_under(root: &Path, total: f64) -> f64 {
    let mut limit = total;
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or("0::/".into());
    for line in memberships.lines() {
        // A line is `NUMBER:CONTROLLERS:PATH`, and names no controllers in version 2 of cgroups.
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        for ancestor in Path::new(group.trim_start_matches('/')).ancestors() {
            let own = first_number(&root.join(mount).join(ancestor).join(file));
            limit = own.map_or(limit, |own| own.min(limit));
        }
    }
    limit
}

fn first_number(file: &Path) -> Option<f64> {
    fs::read_to_string(file).ok()?.split_whitespace().find_map(|word| word.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_the_process_counts() {
        let root = tempfile::tempdir().unwrap();
        let limit_with = |file: &str, text: &str| {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            limit_under(root.path(), 1e6)
        };
        assert_eq!(limit_with("sys/fs/cgroup/memory.max", "max\n"), 1e6);
        assert_eq!(limit_with("sys/fs/cgroup/memory.max", "900000\n"), 900_000.0);
        assert_eq!(limit_with("proc/self/cgroup", "4:memory:/old/job\n0::/slurm/job/step\n"), 9e5);
        assert_eq!(limit_with("sys/fs/cgroup/slurm/job/memory.max", "max\n"), 900_000.0);
        assert_eq!(limit_with("sys/fs/cgroup/other/memory.max", "1\n"), 900_000.0);
        assert_eq!(limit_with("sys/fs/cgroup/slurm/memory.max", "500000\n"), 500_000.0);
        assert_eq!(limit_with("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "4000\n"), 4000.0);
    }
}
