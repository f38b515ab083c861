//! What Substrate keeps on disk besides rooms, and `substrate prune`, which clears it.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Subcommand;
use serde_json::json;
use substrate_agents::tidying;
use substrate_host::Host;
use substrate_kernel::Problem;
use substrate_turns::{Space, parse_duration};

use crate::confirm::confirm;
use crate::context::{Context, asks};
use crate::output::{self, Outcome};
use crate::progress::Progress;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Free disk space: remove old runs, snapshots and tool environments, and idle checkouts
    #[command(
        after_help = "Rooms stay whole, and what is in use stays. An entry whose run is gone \
can't be replayed, and one whose snapshot is gone can't be shown as a diff, reverted, adopted or committed.

Examples:
  substrate prune
  substrate prune --older-than 7d --yes"
    )]
    Prune {
        /// Keep what was used within this time
        #[arg(long, value_name = "D", default_value = "30d")]
        older_than: String,
        /// Whatever its age
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
        /// Don't ask first
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Clone, Copy)]
enum Kind {
    Runs,
    Snapshots,
    Checkouts,
    ToolEnvironments,
}

const KINDS: [Kind; 4] = [Kind::Runs, Kind::Snapshots, Kind::Checkouts, Kind::ToolEnvironments];

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Runs => "runs",
            Self::Snapshots => "snapshots",
            Self::Checkouts => "checkouts",
            Self::ToolEnvironments => "tool environments",
        }
    }

    /// Tool environments and the runs of `ask` are the user's, and the rest is the project's.
    fn folders(self, space: Option<&Space>) -> Vec<PathBuf> {
        match (self, space) {
            (Self::Runs, _) => with_asks(space).iter().map(Space::runs).collect(),
            (Self::Snapshots, Some(space)) => tidying::snapshot_folders(space),
            (Self::Checkouts, Some(space)) => tidying::checkout_folders(space),
            (Self::ToolEnvironments, _) => Host::usual_state().into_iter().collect(),
            (_, None) => Vec::new(),
        }
    }

    fn bytes(self, space: Option<&Space>) -> u64 {
        let all = self.folders(space).into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let files = all.filter_map(|it| it.metadata().ok()).filter(|it| it.is_file());
        files.map(|file| file.blocks() * 512).sum()
    }

    fn prune(self, space: Option<&Space>, before: SystemTime) -> Outcome {
        match (self, space) {
            (Self::Runs, _) => {
                tidying::remove_scratch()?;
                with_asks(space).iter().try_for_each(|it| tidying::prune_runs(it, before))
            }
            (Self::Snapshots, Some(space)) => tidying::prune_snapshots(space, before),
            (Self::Checkouts, Some(space)) => tidying::prune_checkouts(space),
            (Self::ToolEnvironments, _) => {
                Ok(Host::usual_state().map_or(Ok(()), |state| Host::prune(&state, before))?)
            }
            (_, None) => Ok(()),
        }
    }
}

fn with_asks(space: Option<&Space>) -> Vec<Space> {
    let asks = asks().filter(|asks| space.is_none_or(|space| space.path() != asks.path()));
    space.cloned().into_iter().chain(asks).collect()
}

/// Bytes, for each of `KINDS`.
pub struct Sizes([u64; 4]);

impl Sizes {
    pub fn of(space: Option<&Space>) -> Self {
        Self(KINDS.map(|kind| kind.bytes(space)))
    }

    /// Such as `runs 1.2 MB, snapshots 0 kB, …`.
    pub fn in_words(&self) -> String {
        let each = KINDS.iter().zip(self.0);
        let each = each.map(|(kind, bytes)| format!("{} {}", kind.name(), spell(bytes)));
        each.collect::<Vec<_>>().join(", ")
    }

    pub fn to_json(&self) -> serde_json::Value {
        let keys = KINDS.iter().map(|kind| kind.name().replace(' ', "_"));
        keys.zip(self.0).collect()
    }
}

fn spell(bytes: u64) -> String {
    match bytes as f64 {
        bytes if bytes < 1e6 => format!("{:.0} kB", bytes / 1e3),
        bytes if bytes < 1e9 => format!("{:.1} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        let Self::Prune { older_than, all, yes } = self;
        let age = if all { Duration::ZERO } else { parse_duration(&older_than)? };
        let space = match context.space() {
            Err(problem) if problem.code == "no_space" => None,
            space => Some(space?),
        };
        let space = space.as_ref();
        let before = Progress::during("Measuring", || Sizes::of(space));
        if !yes {
            let which = if all { "not in use".into() } else { format!("unused for {older_than}") };
            confirm(&format!(
                "On disk: {}.\nRemove the idle checkouts, and the runs, snapshots and tool \
                 environments that are {which}? Their turns can then no longer be replayed, \
                 reverted, adopted or committed.",
                before.in_words()
            ))?;
        }
        let oldest = SystemTime::now() - age;
        // What stands in the way of one kind does not keep the others.
        let pruned: Vec<Result<(), Problem>> =
            Progress::during("Pruning", || KINDS.map(|kind| kind.prune(space, oldest)).into());
        let left = Sizes::of(space);
        let freed = Sizes(std::array::from_fn(|kind| before.0[kind].saturating_sub(left.0[kind])));
        if context.json {
            output::json(&json!({ "freed": freed.to_json(), "left": left.to_json() }))?;
        } else {
            output::line(format!("Freed: {}.\nLeft: {}.", freed.in_words(), left.in_words()))?;
            if !all && left.0.iter().sum::<u64>() > 0 {
                output::line(format!("What was used within {older_than} stays, without `--all`."))?;
            }
        }
        pruned.into_iter().collect()
    }
}
