//! Evidence that the verifier fails no lawful implementation, and that every generated test can
//! fail. `README.md` in this folder has the method and the figures.

mod absurd;
mod excuses;
mod floats;
mod lawful;
mod no_false_failure;
mod suites;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Tries the verifier on lawful and on absurd outputs. Exits with 1 if a verdict is wrong
#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    evidence: Evidence,
    /// Chooses the tests, and all that is done to them
    #[arg(long, global = true, default_value_t = 0)]
    seed: u64,
}

#[derive(Subcommand)]
enum Evidence {
    /// No lawful implementation may fail a random graph
    Lawful {
        #[arg(long, value_name = "N", default_value_t = 20_000)]
        graphs: usize,
    },
    /// An absurd value in any element must fail, unless the specification allows it there
    Absurd {
        /// Only every Nth test of the operators' suites
        #[arg(long, value_name = "N", default_value = "1")]
        every: std::num::NonZeroUsize,
        /// How many random graphs to try besides
        #[arg(long, value_name = "N", default_value_t = 1000)]
        graphs: usize,
    },
}

fn main() -> Result<()> {
    let Args { evidence, seed } = Args::parse();
    match evidence {
        Evidence::Lawful { graphs } => no_false_failure::run(graphs, seed),
        Evidence::Absurd { every, graphs } => absurd::run(every.get(), graphs, seed),
    }
}
