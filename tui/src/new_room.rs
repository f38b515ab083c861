//! The form that makes a room. Only the topic has to be filled in.

use substrate_kernel::Problem;
use substrate_turns::{Name, OnSecret, Setup, Space, Template, parse_name};

use crate::app::{Cx, Outcome};
use crate::dialogs::{Field, Form};
use crate::host::NewModel;
use crate::session::Place;

const NO_TEMPLATE: &str = "open";
const DEFAULT_SEATS: &str = "builder, critic";

pub fn form(me: &Name, cx: &Cx, on_made: impl Fn(Place, &mut Cx) -> Outcome + 'static) -> Form {
    let agents = cx.host.agents(Space::find(&cx.host.folder()).ok().as_ref());
    let mut formats = vec![(
        NO_TEMPLATE.to_owned(),
        "Each seat speaks in turn, and then the floor returns to you.".to_owned(),
    )];
    formats.extend(Template::bundled_names().map(|name| {
        let template = Template::load(name).unwrap_or_default();
        let seats: Vec<_> = template.seats.iter().map(Name::as_str).collect();
        (
            name.to_owned(),
            format!("{}. Its seats, unless you name others: {}.", template.about, seats.join(", ")),
        )
    }));
    let mut fields = vec![
        Field::text(
            "Topic",
            "",
            "such as: Should v2 drop XML?",
            "The question that the room is to answer.",
        ),
        Field::choice("Format", formats),
        Field::text(
            "Seats",
            "",
            "",
            "Who speaks after you, in order, with commas between. A person, an agent or a script can take any seat, and PROVIDER/MODEL seats a model.",
        ),
        Field::text(
            "You are",
            me.as_str(),
            "",
            "Your name. You moderate: you open each round, and can pause, redirect and end.",
        ),
        Field::text(
            "Room name",
            "",
            "made from the topic",
            "A short name for the room and its folder, which goes under .substrate/rooms.",
        ),
    ];
    let ticks = agents.iter().enumerate().map(|(index, agent)| {
        let help = "Gives this agent a seat. Substrate runs it on each of its turns while you are in the room.";
        Field::tick(if index == 0 { "Agents" } else { "" }, &format!("{}: {}", agent.name, agent.about), help)
    });
    fields.splice(2..2, ticks);
    let seats_field = 2 + agents.len();
    Form::new("New room", "create", fields, move |answers, cx| {
        let &[topic, format, ref ticks @ .., seats, me, room] = answers else { return Ok(()) };
        let ticked = agents.iter().zip(ticks).filter(|(_, tick)| !tick.is_empty());
        let ticked: Vec<Name> = ticked.map(|(agent, _)| agent.name.clone()).collect();
        let template =
            if format == NO_TEMPLATE { Template::default() } else { Template::load(format)? };
        let is_default = seats.is_empty() && ticked.is_empty() && template.seats.is_empty();
        let seats = if is_default { DEFAULT_SEATS } else { seats };
        let typed = || seats.split([',', ' ']).filter(|name| !name.is_empty());
        let name =
            |it: &str| if it.contains('/') { cx.host.name_of_model(it) } else { parse_name(it) };
        let mut seats: Vec<_> = typed().map(name).collect::<Result<_, _>>()?;
        seats.splice(
            ..0,
            ticked.iter().filter(|name| !seats.contains(name)).cloned().collect::<Vec<_>>(),
        );
        let chosen = if is_default { Vec::new() } else { seats.clone() };
        let folder = cx.host.folder();
        let room = if room.is_empty() {
            name_for(topic, Space::find(&folder).ok())?
        } else {
            parse_name(room)?
        };
        let mut setup = Setup {
            template,
            on_secret: OnSecret::Refuse,
            ..Setup::new(room, parse_name(me)?, topic, seats)
        };
        // Checked first, so that a mistake leaves no folder behind.
        setup.opening()?;
        setup.check_secrets(&folder).map_err(|it| Problem { hint: "Take it out.".into(), ..it })?;
        let space = Space::find_or_init(&folder)?;
        ticked.iter().try_for_each(|name| cx.host.adopt(&space, name))?;
        for model in typed().filter(|it| it.contains('/')) {
            cx.host
                .define_model(&space, NewModel { model: model.into(), ..NewModel::default() })?;
        }
        space.create(&setup)?;
        let notes = cx.host.seat_own(&space, &setup.room, &chosen)?;
        if !notes.is_empty() {
            cx.tell(notes.join(" "));
        }
        on_made(Place::local(space, &setup.room, setup.moderator.clone())?, cx)
    })
    .implying(seats_field, move |answers| implied_seats(answers[1], &answers[2..seats_field]))
}

/// The seats that the room gets if none is typed. A tick's answer starts with its agent's name.
fn implied_seats(format: &str, ticks: &[&str]) -> String {
    let ticked: Vec<_> = ticks.iter().filter_map(|tick| Some(tick.split_once(':')?.0)).collect();
    if !ticked.is_empty() {
        return format!("{}, and any that you add here", ticked.join(", "));
    }
    let template = (format != NO_TEMPLATE).then(|| Template::load(format).ok()).flatten();
    let seats: Vec<_> = template.iter().flat_map(|it| &it.seats).map(Name::as_str).collect();
    let seats = if seats.is_empty() { DEFAULT_SEATS.into() } else { seats.join(", ") };
    format!("{seats}; or type PROVIDER/MODEL")
}

/// The first few words that say something, with a number if that name is taken.
fn name_for(topic: &str, space: Option<Space>) -> Result<Name, Problem> {
    const FILLERS: &str =
        "a an the should shall we i do does is are to of for in on our what which how why can";
    let topic = topic.to_lowercase();
    let words = topic.split(|c: char| !c.is_alphanumeric());
    let words =
        words.filter(|word| !word.is_empty() && !FILLERS.split(' ').any(|filler| filler == *word));
    let stem: String = words.take(3).collect::<Vec<_>>().join("-").chars().take(32).collect();
    let stem = if parse_name(&stem).is_ok() { stem } else { "room".into() };
    let taken = space.map(|space| space.room_names()).transpose()?.unwrap_or_default();
    let mut name = parse_name(&stem)?;
    for number in 2.. {
        if !taken.contains(&name) {
            break;
        }
        name = parse_name(&format!("{stem}-{number}"))?;
    }
    Ok(name)
}
