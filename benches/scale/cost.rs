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

/// Of the living threads whose names are chosen.
pub fn cpu_seconds_of_threads(process: u32, is_chosen: impl Fn(&str) -> bool) -> f64 {
    let mut nanoseconds = 0.0;
    for thread in read_dir(format!("/proc/{process}/task")).unwrap() {
        let thread = thread.unwrap().path();
        if let Ok(name) = read_to_string(thread.join("comm"))
            && is_chosen(name.trim())
            && let Ok(schedstat) = read_to_string(thread.join("schedstat"))
        {
            nanoseconds += schedstat.split(' ').next().unwrap().parse::<f64>().unwrap();
        }
    }
    assert!(nanoseconds > 0.0, "no thread has such a name");
    nanoseconds / 1e9
}

/// What the process takes while the work goes on, and what the work returns.
pub fn percent_of_a_core<T>(process: u32, work: impl FnOnce() -> T) -> (f64, T) {
    let before = cpu_seconds(process);
    let began = Instant::now();
    let outcome = work();
    let share = (cpu_seconds(process) - before) / began.elapsed().as_secs_f64();
    (share * 100.0, outcome)
}
