//! What a process has used, by Linux's accounts.

use std::fs::{read_dir, read_to_string};
use std::time::Instant;

const TICKS_PER_SECOND: f64 = 100.0;

pub fn resident_megabytes(process: u32) -> f64 {
    megabytes(process, "VmRSS")
}

/// The rest of what is resident is mapped from files, and other processes can share it.
pub fn private_megabytes(process: u32) -> f64 {
    megabytes(process, "RssAnon")
}

pub fn peak_megabytes(process: u32) -> f64 {
    megabytes(process, "VmHWM")
}

fn megabytes(process: u32, field: &str) -> f64 {
    let status = read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    let kibibytes: f64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
    kibibytes * 1024.0 / 1e6
}

pub fn cpu_seconds(process: u32) -> f64 {
    let stat = read_to_string(format!("/proc/{process}/stat")).unwrap();
    let (_, after_the_name) = stat.rsplit_once(") ").unwrap();
    let user_and_system = after_the_name.split(' ').skip(11).take(2);
    let ticks: f64 = user_and_system
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum();
    ticks / TICKS_PER_SECOND
}

pub fn cpu_seconds_of_thread(process: u32, name: &str) -> f64 {
    let thread = read_dir(format!("/proc/{process}/task"))
        .unwrap()
        .map(|thread| thread.unwrap().path())
        .find(|thread| read_to_string(thread.join("comm")).is_ok_and(|it| it.trim() == name))
        .unwrap();
    let schedstat = read_to_string(thread.join("schedstat")).unwrap();
    let nanoseconds: f64 = schedstat.split(' ').next().unwrap().parse().unwrap();
    nanoseconds / 1e9
}

/// The percentage of a core that each process takes while the work goes on.
pub fn percent_of_a_core<const N: usize>(processes: [u32; N], work: impl FnOnce()) -> [f64; N] {
    let before = processes.map(cpu_seconds);
    let began = Instant::now();
    work();
    let seconds = began.elapsed().as_secs_f64();
    std::array::from_fn(|index| (cpu_seconds(processes[index]) - before[index]) / seconds * 100.0)
}
