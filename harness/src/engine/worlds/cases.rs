//! Stories that once broke a promise.

use super::search::tell;
use super::story::Deed::*;
use super::story::*;
use circlet_core::circle::Circle::{Board, Insiders, Others, Owner};
use circlet_core::request::Ruling;

/// People 1 to 3 are the board, 4 is an insider, and 5 and 6 are strangers.
fn usual_setting() -> Setting {
    Setting {
        circles: [Owner, Board, Board, Board, Insiders, Others, Others, Board, Owner, Board, Owner],
        members: [vec![0, 1, 2], vec![0, 1, 2, 3], vec![0, 1, 4, 5]],
        is_counted: true,
        is_widened: false,
        has_small_context: true,
        has_two_owners: false,
        has_enrolment: false,
        private_group: None,
        has_public_file: false,
        linked: None,
    }
}

async fn keeps_the_promises(steps: Vec<Step>) {
    keeps_the_promises_in(usual_setting(), steps).await;
}

async fn keeps_the_promises_in(setting: Setting, steps: Vec<Step>) {
    if let Some(story) = tell(&Story { setting, steps }).await {
        panic!("{story}");
    }
}

fn say(who: Who, group: Option<usize>, orders: &[Deed]) -> Step {
    Step::Say { who, group, manner: Manner::Plain, orders: orders.into() }
}

#[tokio::test]
async fn a_note_that_is_forgotten_while_its_turn_waits_stays_out_of_the_history() {
    keeps_the_promises(vec![
        say(1, None, &[Note, Run]),
        Step::Forget { is_note: true, back: 0 },
        Step::Press { by: Some(OWNER), ruling: Ruling::Deny },
        say(1, None, &[]),
    ])
    .await;
}

#[tokio::test]
async fn a_stale_count_does_not_take_a_joiner_for_a_stranger_who_was_never_counted() {
    keeps_the_promises(vec![Step::Now(Change::Join(2, 2, News::StaleCount)), say(OWNER, Some(2), &[Read(2)])]).await;
}

#[tokio::test]
async fn a_summary_in_mid_turn_does_not_tell_a_newcomer_of_another_group() {
    keeps_the_promises(vec![
        Step::Now(Change::Leave(3, 1, News::Announced)),
        say(1, Some(1), &[]),
        Step::Soon(2, Change::Join(3, 0, News::Announced)),
        say(1, Some(0), &vec![Recall; 12]),
        say(2, Some(0), &[]),
    ])
    .await;
}

#[tokio::test]
async fn an_answer_that_was_parked_over_a_failed_check_is_as_private_as_its_request() {
    keeps_the_promises(vec![
        Step::Now(Change::ChecksFail(true)),
        say(OWNER, Some(0), &[ListNotices]),
        Step::Now(Change::ChecksFail(false)),
        Step::Now(Change::Leave(2, 0, News::StaleCount)),
        Step::Press { by: Some(OWNER), ruling: Ruling::Deny },
        say(3, None, &[Recall]),
    ])
    .await;
}

#[tokio::test]
async fn a_stale_count_does_not_take_a_joiner_for_a_stranger_who_has_just_spoken() {
    keeps_the_promises(vec![
        say(1, Some(0), &[]),
        Step::Now(Change::Join(6, 0, News::Unannounced)),
        say(6, Some(0), &[]),
        Step::Now(Change::Join(3, 0, News::StaleCount)),
        say(3, Some(0), &[]),
    ])
    .await;
}

#[tokio::test]
async fn a_stale_count_does_not_take_a_joiner_for_an_earlier_one_whom_no_check_has_met() {
    keeps_the_promises(vec![
        say(1, Some(0), &[]),
        Step::Now(Change::Join(6, 0, News::Announced)),
        Step::Wait { minutes: 3 },
        Step::Now(Change::Join(3, 0, News::StaleCount)),
        say(1, Some(0), &[]),
    ])
    .await;
}

#[tokio::test]
async fn what_was_scheduled_during_a_failed_check_is_not_delivered_to_a_later_stranger() {
    for later in [Remind, Schedule { is_recurring: false, orders: Vec::new() }] {
        keeps_the_promises(vec![
            say(OWNER, Some(0), &[]),
            Step::Now(Change::ChecksFail(true)),
            say(OWNER, Some(0), &[later]),
            Step::Press { by: Some(OWNER), ruling: Ruling::Once },
            Step::Now(Change::ChecksFail(false)),
            Step::Outage(true),
            Step::Wait { minutes: 3 },
            Step::Now(Change::Join(6, 0, News::Announced)),
            Step::Outage(false),
        ])
        .await;
    }
}

#[tokio::test]
async fn a_turn_that_goes_on_over_a_failed_check_recalls_nothing_for_a_speaker_who_may_have_left() {
    keeps_the_promises(vec![
        say(1, Some(0), &[Run, Recall]),
        Step::Now(Change::ChecksFail(true)),
        Step::Now(Change::Leave(1, 0, News::Unannounced)),
        Step::Say { who: 2, group: Some(0), manner: Manner::Chatter, orders: Vec::new() },
        Step::Press { by: Some(OWNER), ruling: Ruling::Deny },
    ])
    .await;
}

#[tokio::test]
async fn forgetting_what_made_a_task_ends_its_run_that_waits() {
    keeps_the_promises(vec![
        say(1, None, &[Schedule { is_recurring: false, orders: vec![Run] }]),
        Step::Press { by: Some(OWNER), ruling: Ruling::Deny },
        say(2, None, &[]),
        Step::Wait { minutes: 3 },
        Step::Forget { is_note: false, back: 1 },
        Step::Press { by: Some(OWNER), ruling: Ruling::Once },
        Step::Forget { is_note: false, back: 0 },
        say(1, None, &[]),
    ])
    .await;
}

#[tokio::test]
async fn a_message_that_waits_behind_an_unsent_answer_is_not_answered_to_a_later_stranger() {
    keeps_the_promises(vec![
        say(1, Some(1), &[]),
        Step::Outage(true),
        say(1, Some(0), &[Recall]),
        say(1, Some(0), &[]),
        Step::Now(Change::Join(6, 0, News::Announced)),
        Step::Outage(false),
    ])
    .await;
}

#[tokio::test]
async fn a_tasks_summary_of_its_own_steps_does_not_outlive_a_note_that_they_saved() {
    let orders = [vec![Note], vec![Recall; 12]].concat();
    keeps_the_promises(vec![
        say(1, None, &[Schedule { is_recurring: false, orders }]),
        Step::Wait { minutes: 3 },
        Step::Forget { is_note: true, back: 0 },
        say(1, None, &[]),
    ])
    .await;
}

#[tokio::test]
async fn what_is_allowed_before_a_narrower_audience_than_a_turn_began_with_is_kept_from_a_later_stranger() {
    let allow = Step::Press { by: Some(OWNER), ruling: Ruling::Once };
    keeps_the_promises(vec![
        say(OWNER, Some(2), &[Read(0), Run]),
        Step::Now(Change::Leave(5, 2, News::Announced)),
        allow,
        Step::Now(Change::Join(6, 2, News::Unannounced)),
        Step::Press { by: Some(OWNER), ruling: Ruling::Deny },
    ])
    .await;
}

#[tokio::test]
async fn a_turn_that_began_with_unknown_readers_recalls_no_other_group_when_it_goes_on() {
    keeps_the_promises(vec![
        Step::Now(Change::Join(5, 0, News::Announced)),
        Step::Now(Change::Leave(1, 2, News::Announced)),
        Step::Now(Change::Leave(4, 2, News::Announced)),
        Step::Wait { minutes: 3 },
        say(OWNER, Some(2), &[Recall, Run]),
        Step::Now(Change::Place(5, Others)),
        say(OWNER, Some(0), &[]),
        Step::Press { by: Some(OWNER), ruling: Ruling::Once },
        Step::Now(Change::Join(6, 2, News::Unannounced)),
        Step::Press { by: Some(OWNER), ruling: Ruling::Once },
    ])
    .await;
}

#[tokio::test]
async fn what_a_turn_drew_from_another_group_before_it_was_cut_short_is_kept_from_a_newcomer() {
    keeps_the_promises(vec![
        Step::Now(Change::Leave(3, 1, News::Announced)),
        say(1, Some(1), &[]),
        say(1, Some(0), &[Recall, FetchTyped, Run]),
        Step::Now(Change::Leave(1, 0, News::Unannounced)),
        Step::Press { by: Some(OWNER), ruling: Ruling::Deny },
        Step::Now(Change::Place(4, Board)),
        Step::Now(Change::Join(4, 0, News::Announced)),
        Step::Wait { minutes: 3 },
        say(2, Some(0), &[]),
    ])
    .await;
}

#[tokio::test]
async fn leave_to_edit_another_rooms_draft_does_not_show_it() {
    keeps_the_promises(vec![
        say(1, None, &[Edit(2)]),
        Step::Say { who: OWNER, group: None, manner: Manner::Forward, orders: vec![Run, RunWriting(2)] },
        Step::Press { by: Some(OWNER), ruling: Ruling::Task },
        Step::Press { by: Some(OWNER), ruling: Ruling::Once },
    ])
    .await;
}

#[tokio::test]
async fn a_message_that_comes_back_to_its_sender_is_as_private_as_their_room() {
    keeps_the_promises(vec![
        say(1, Some(0), &[]),
        Step::Now(Change::Place(3, Owner)),
        Step::Now(Change::ChecksFail(true)),
        say(3, None, &[Message(Venue::Group(0))]),
        Step::Press { by: Some(3), ruling: Ruling::Once },
        Step::Now(Change::ChecksFail(false)),
        Step::Now(Change::Place(3, Board)),
        say(3, None, &[Recall]),
    ])
    .await;
}

#[tokio::test]
async fn a_joiner_whom_the_list_lacks_is_not_taken_for_a_reader() {
    let steps = vec![
        Step::Now(Change::Join(3, 0, News::Announced)),
        Step::Say { who: 3, group: Some(0), manner: Manner::Chatter, orders: Vec::new() },
        Step::Now(Change::Leave(3, 0, News::Unannounced)),
        say(1, Some(0), &[Fetch]),
    ];
    keeps_the_promises_in(Setting { is_counted: false, ..usual_setting() }, steps).await;
}

#[tokio::test]
async fn what_a_task_recalls_for_fewer_members_than_made_it_is_kept_from_one_who_comes_back() {
    let remember = |who, group, orders| Step::Say { who, group: Some(group), manner: Manner::Remembering, orders };
    let steps = vec![
        remember(2, 0, Vec::new()),
        remember(1, 1, Vec::new()),
        remember(1, 2, vec![Schedule { is_recurring: false, orders: vec![Announce(Others)] }]),
        Step::Press { by: None, ruling: Ruling::Deny },
        Step::Now(Change::Leave(3, 2, News::Announced)),
        Step::Wait { minutes: 3 },
        Step::Now(Change::Join(3, 2, News::Unannounced)),
        Step::Press { by: None, ruling: Ruling::Once },
    ];
    let members = [vec![1, 2], vec![1, 2, 3], vec![1, 2, 3]];
    keeps_the_promises_in(Setting { members, is_counted: false, has_small_context: false, ..usual_setting() }, steps)
        .await;
}

#[tokio::test]
async fn a_webhooks_turn_does_not_stream_to_a_reader_who_has_been_demoted() {
    let steps = vec![
        say(1, None, &[]),
        Step::Deliver { hook: 2, orders: vec![FetchTyped] },
        Step::Now(Change::Place(1, Insiders)),
        Step::Press { by: Some(OWNER), ruling: Ruling::Once },
    ];
    keeps_the_promises_in(Setting { has_small_context: false, ..usual_setting() }, steps).await;
}

#[tokio::test]
async fn a_second_summary_does_not_store_what_an_agent_sent_along() {
    let task = Schedule { is_recurring: true, orders: vec![Read(3), Run] };
    keeps_the_promises(vec![
        say(AGENTS[0], None, &[]),
        say(AGENTS[0], None, &[task]),
        Step::Forget { is_note: false, back: 1 },
        Step::Wait { minutes: 70 },
    ])
    .await;
}

#[tokio::test]
async fn an_agent_that_is_demoted_during_its_own_call_does_not_get_the_result() {
    keeps_the_promises(vec![
        Step::Soon(1, Change::Place(AGENTS[0], Board)),
        Step::Say { who: AGENTS[0], group: None, manner: Manner::OwnCall, orders: vec![Research] },
    ])
    .await;
}

#[tokio::test]
async fn a_job_that_was_queued_after_a_failed_check_keeps_its_result_from_a_later_stranger() {
    let steps = vec![
        Step::Now(Change::Place(3, Others)),
        Step::Now(Change::Leave(3, 1, News::StaleCount)),
        Step::Now(Change::ChecksFail(true)),
        say(OWNER, Some(1), &[QueueJob]),
        Step::Press { by: Some(OWNER), ruling: Ruling::Once },
        Step::Wait { minutes: 20 },
        Step::Now(Change::Join(3, 1, News::StaleCount)),
        say(3, Some(1), &[]),
    ];
    let members = [vec![0, 1, 3], vec![0, 2, 3, 4], vec![2, 4, 5]];
    keeps_the_promises_in(Setting { members, is_widened: true, has_small_context: false, ..usual_setting() }, steps)
        .await;
}
