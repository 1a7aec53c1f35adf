//! Finding the parent and showing it.

use btw::{ErrorCode, Role};
use btw_lab::{Gate, Host, PATIENCE, Reply, World};
use futures_util::StreamExt;
use serde_json::json;

use crate::support::*;

async fn the_default_is_the_most_recently_active_thread_of_the_project(world: World) {
    let (subfolder, nested, other) =
        (world.path("project/src/deep"), world.path("project/nested"), world.path("other"));
    for folder in [&subfolder, &other] {
        std::fs::create_dir_all(folder).unwrap();
    }
    world.git(&["init", "nested"]);
    let host = Host::private(&world).await;
    let older = host.thread(json!({})).await;
    host.thread(json!({})).await;
    host.turn(&older, "back to this one").await;
    host.thread(json!({ "cwd": world.path("") })).await;

    let btw = btw(&world);
    assert_eq!(btw.latest_thread(&world.workspace()).await.unwrap().id, older);
    assert_eq!(btw.latest_thread(&subfolder).await.unwrap().id, older);
    // Neither a repository inside the project nor a sibling under the home folder borrows a thread from above.
    for folder in [nested, other] {
        assert_eq!(btw.latest_thread(&folder).await.unwrap_err().code, ErrorCode::NoThread);
    }
    assert_eq!(btw.threads(None, 10).await.unwrap().len(), 3);
}

async fn live_threads_come_first_also_from_a_worktree(world: World) {
    world.make_repository();
    world.git(&["worktree", "add", "-b", "feature", "../tree"]);
    let (main, tree, deep) =
        (world.workspace(), world.path("tree"), world.write("project/a/b/file", "").with_file_name(""));
    world.model.script("long job", [Reply::new().hang()]);
    let (host, btw) = (Host::private(&world).await, btw(&world));
    let work = async |thread: &str| {
        world.model.forget();
        host.start_turn(thread, "long job").await;
        world.model.request("long job").await;
    };
    let default = async |folder| btw.latest_thread(folder).await.unwrap().id;

    let in_tree = host.thread(json!({ "cwd": tree })).await;
    let ended = Host::private(&world).await;
    let (in_deep, closed) = (ended.thread(json!({ "cwd": deep })).await, ended.thread(json!({})).await);
    ended.kill().await;
    assert_eq!(default(&main).await, closed);
    work(&in_tree).await;
    assert_eq!(default(&main).await, in_tree);
    let (busy, open) = (host.thread(json!({})).await, host.thread(json!({})).await);
    assert_eq!(default(&main).await, open);
    work(&busy).await;
    host.turn(&open, "done sooner").await;
    assert_eq!([default(&main).await, default(&tree).await], [busy.clone(), in_tree.clone()]);

    let listed = btw.threads(Some(&tree), 10).await.unwrap();
    assert_eq!(listed[1].branch.as_deref(), Some("feature"));
    assert_eq!(listed.into_iter().map(|thread| thread.id).collect::<Vec<_>>(), [busy, in_tree, open, closed, in_deep]);
}

async fn after_a_reset_the_old_thread_is_the_default_only_while_it_works(world: World) {
    let finish = Gate::default();
    world.model.script("long job", [Reply::new().wait(&finish).say("Done")]);
    let host = Host::daemon(&world).await;
    let (old, btw) = (host.thread(json!({})).await, btw(&world));
    host.start_turn(&old, "long job").await;
    world.model.request("long job").await;
    host.empty_thread(json!({})).await;
    assert_eq!(btw.latest_thread(&world.workspace()).await.unwrap().id, old);

    finish.open();
    host.finish_turn(&old).await;
    let fresh = host.empty_thread(json!({})).await;
    assert_eq!(btw.latest_thread(&world.workspace()).await.unwrap_err().code, ErrorCode::NoThread);
    host.turn(&fresh, "new task").await;
    assert_eq!(btw.latest_thread(&world.workspace()).await.unwrap().id, fresh);
}

async fn history_pages_back_in_either_format(world: World) {
    let host = Host::private(&world).await;
    let btw = btw(&world);
    for format in ["paginated", "legacy"] {
        let thread = host.thread(json!({ "historyMode": format })).await;
        for prompt in ["two", "three"] {
            host.turn(&thread, prompt).await;
        }
        ask(&btw, &thread, "aside").await.text();
        let (mut texts, mut cursor) = (Vec::new(), None);
        loop {
            let page = btw.history(&thread, cursor.as_deref(), 4).await.unwrap();
            texts.splice(..0, page.messages.into_iter().map(|message| message.text));
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        assert_eq!(texts, ["the main task", "Re: the main task", "two", "Re: two", "three", "Re: three"], "{format}");
    }
}

async fn another_processs_turn_is_followed_live(world: World) {
    let finish = Gate::default();
    world.model.script("work", [Reply::run("echo hi"), Reply::new().wait(&finish).say("Done")]);
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    let mut changes = Box::pin(btw.changes(&thread).await.unwrap());
    let mut follow = async |working: bool, role: Role, text: &str| loop {
        tokio::time::timeout(PATIENCE, changes.next()).await.unwrap();
        let page = btw.history(&thread, None, 10).await.unwrap();
        let last = page.messages.last().unwrap();
        if (page.working, last.role, &*last.text) == (working, role, text) {
            return;
        }
    };
    host.start_turn(&thread, "work").await;
    follow(true, Role::Tool, "Run echo hi").await;
    finish.open();
    follow(false, Role::Assistant, "Done").await;
}

on_codex!(both:
    the_default_is_the_most_recently_active_thread_of_the_project,
    after_a_reset_the_old_thread_is_the_default_only_while_it_works,
    live_threads_come_first_also_from_a_worktree,
    history_pages_back_in_either_format,
    another_processs_turn_is_followed_live,
);
