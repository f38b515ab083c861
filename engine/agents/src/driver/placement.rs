//! Where a turn works and what holds it there. It depends on nothing but its arguments.

use crate::Rights;
use crate::producers::Confinement;

/// What matters of an agent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    pub rights: Option<Rights>,
    /// It is a command, or a topology that has one.
    pub runs_commands: bool,
    pub is_confined: bool,
    /// It is an ACP agent without its sandbox, or a topology that has one.
    pub runs_unconfined_acp: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Round {
    Open,
    /// Nothing in the project may change.
    Blind,
    /// It may do this much, in a private checkout.
    Attempt(Rights),
}

/// What the machine can do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sandbox {
    None,
    WithoutMounts,
    WithMounts,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    /// The shared project, where it can change nothing.
    Reading,
    /// The shared project, under its lock, with its changes recorded.
    Tracked,
    /// The shared project. It may change files, and nobody looks.
    Untracked,
    /// A private checkout, which its programs see at the project's path.
    MountedCheckout,
    /// A private checkout as its working folder.
    Checkout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    pub place: Place,
    /// For its tools and coding agents.
    pub rights: Option<Rights>,
    /// For its commands.
    pub confinement: Option<Confinement>,
}

/// `sandbox` is asked only if the answer matters.
pub(crate) fn place(agent: Traits, round: Round, sandbox: impl FnOnce() -> Sandbox) -> Placement {
    let Traits { rights, runs_commands, is_confined, runs_unconfined_acp } = agent;
    let reads = (runs_commands && is_confined && rights == Some(Rights::Read))
        .then_some(Confinement::ReadOnly);
    let is_loose = runs_unconfined_acp || runs_commands && reads.is_none();
    if let Round::Attempt(rights) = round {
        let can_mount = sandbox() == Sandbox::WithMounts;
        let place = if can_mount { Place::MountedCheckout } else { Place::Checkout };
        return Placement { place, rights: Some(rights), confinement: None };
    }
    if round == Round::Open {
        let place = match rights {
            Some(Rights::Write | Rights::Exec) => Place::Tracked,
            _ if is_loose => Place::Untracked,
            _ => Place::Reading,
        };
        return Placement { place, rights, confinement: reads };
    }
    let (place, confinement) = match is_loose.then(sandbox) {
        None => (Place::Reading, reads),
        Some(Sandbox::None) => (Place::Checkout, reads),
        Some(_) if is_confined && !runs_unconfined_acp => {
            (Place::Reading, Some(Confinement::Frozen))
        }
        Some(Sandbox::WithoutMounts) => (Place::Checkout, reads),
        Some(Sandbox::WithMounts) => (Place::MountedCheckout, reads),
    };
    Placement { place, rights: rights.map(|_| Rights::Read), confinement }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_agents() -> impl Iterator<Item = Traits> {
        let levels = [None, Some(Rights::Read), Some(Rights::Write), Some(Rights::Exec)];
        (0..32).map(move |n: usize| Traits {
            rights: levels[n % 4],
            runs_commands: n & 4 != 0,
            is_confined: n & 8 != 0,
            runs_unconfined_acp: n & 16 != 0,
        })
    }

    #[test]
    fn no_blind_turn_can_change_the_project() {
        for agent in all_agents() {
            for sandbox in [Sandbox::None, Sandbox::WithoutMounts, Sandbox::WithMounts] {
                let placed = place(agent, Round::Blind, || sandbox);
                let is_held = !agent.runs_unconfined_acp
                    && (!agent.runs_commands || placed.confinement.is_some());
                let is_safe = match placed.place {
                    Place::Reading => is_held,
                    Place::MountedCheckout => sandbox == Sandbox::WithMounts,
                    place => place == Place::Checkout,
                };
                assert!(is_safe && placed.rights <= Some(Rights::Read), "{agent:?}: {placed:?}");
            }
        }
    }

    #[test]
    fn an_open_turn_is_tracked_only_if_it_was_granted_writing() {
        for agent in all_agents() {
            let placed = place(agent, Round::Open, || unreachable!("it needs no sandbox"));
            assert_eq!(placed.place == Place::Tracked, agent.rights >= Some(Rights::Write));
            assert_eq!(placed.rights, agent.rights);
        }
    }
}
