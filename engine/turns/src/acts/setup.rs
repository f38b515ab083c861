//! What a new room is made from.

use std::time::Duration;

use substrate_kernel::Problem;
use substrate_rooms::Name;

use crate::acts::input::{clean_body, line};
use crate::{Details, Entry, OnSecret, Opening, Order, State, Template, Time, Upload};

/// What is given here wins over the template.
#[derive(Clone, Debug)]
pub struct Setup {
    pub room: Name,
    pub moderator: Name,
    pub topic: String,
    pub seats: Vec<Name>,
    /// Background that every participant is always given.
    pub brief: String,
    /// They go with the brief.
    pub attachments: Vec<Upload>,
    pub on_secret: OnSecret,
    pub rounds: Option<u32>,
    pub deadline: Option<Duration>,
    pub order: Option<Order>,
    pub template: Template,
}

impl Setup {
    pub fn new(room: Name, moderator: Name, topic: impl Into<String>, seats: Vec<Name>) -> Self {
        let (brief, rounds, deadline, order, template, attachments, on_secret) = Default::default();
        Self {
            room,
            moderator,
            topic: topic.into(),
            seats,
            brief,
            attachments,
            on_secret,
            rounds,
            deadline,
            order,
            template,
        }
    }

    /// The room's first entry. This is also how to check a setup before anything is written.
    pub fn opening(&self) -> Result<Entry, Problem> {
        let template = &self.template;
        let parts = [template.opening.trim_end(), &self.brief];
        let body = clean_body(
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
        )?;

        let seats = if self.seats.is_empty() { &template.seats } else { &self.seats };
        let opening = Opening {
            topic: line(
                "topic",
                if self.topic.is_empty() { &template.topic } else { &self.topic },
            )?,
            seats: seats.clone(),
            roles: template.roles_for(seats)?,
            plan: template.plan_for(seats)?,
            order: self.order.or(template.order).unwrap_or_default(),
            rounds: self.rounds.or(template.rounds),
            deadline_ms: self.deadline.map(|deadline| deadline.as_millis() as u64),
            origin: None,
        };
        if opening.deadline_ms == Some(0) {
            let hint = "Give a length such as 5m, or leave it out for no deadline.";
            return Err(Problem::usage("bad_duration", "A deadline must be more than zero.", hint));
        }
        let draft = Entry::draft(Details::Open(opening.into()), self.moderator.clone());
        let attachments = Upload::list(&self.attachments)?;
        let entry = Entry { seq: 1, at: Time::now(), body, attachments, ..draft };
        State::open(&entry).map_err(|refusal| refusal.explain_anywhere())?;
        Ok(entry)
    }
}
