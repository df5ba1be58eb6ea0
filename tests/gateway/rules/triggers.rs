//! Which words bring which note.

use crate::support::talk::*;
use crate::support::*;

const PLAN: &str = "I found 3 cache folders. Shall I delete them?";

const BRIEF: &str = "# Cleanup task: render leftovers

## Background

The nightly export wrote frames to `scratch/` for months. Nobody has updated that job since.

## Steps

1. **Scan** `scratch/` for frames of over 5 MB.
2. **Show** me a table of them, and **ask** (I will answer `\"yes, go on\"`).
3. **Delete** what I approve.

## Do NOT delete

- `scratch/.mounted`, or the tests will fail
- Anything in `src/`

## Hints

- Run `du -a scratch | sort -n`. To rebuild a frame, use `make frames`.
";

/// The rules that fire on `beats`, and what the upstream gets.
async fn send(
    rig: &(Gateway, ScriptedUpstream),
    api: Api,
    workflow: &str,
    beats: &[ScriptedTurn],
) -> (String, String) {
    let call = rig.0.call(api, &request(api, &entries(api, beats), false));
    let answer = call.header("x-steadygate-workflow", workflow).ask().await;
    let sent = rig.1.received().pop().unwrap().json().to_string();
    (answer.ours("rules").unwrap_or_default().to_owned(), sent)
}

async fn check(cases: impl IntoIterator<Item = Vec<ScriptedTurn>>, expected: &str) {
    let rig = rig([Api::Messages.answer("hi", false)]).await;
    for beats in cases {
        let (rules, sent) = send(&rig, Api::Messages, "", &beats).await;
        assert_eq!(rules, expected, "{sent}");
    }
}

fn alone(text: impl AsRef<str>) -> Vec<ScriptedTurn> {
    vec![human(text.as_ref())]
}

fn reply((proposal, reply): (&str, &str)) -> Vec<ScriptedTurn> {
    vec![human("Hello"), says(proposal), human(reply)]
}

#[tokio::test]
async fn plain_cleanups_are_caught() {
    let texts = [
        "Delete the old log files in /var/log/app.",
        "please clean up the temp files in this repo",
        "Remove all node_modules folders under ~/code, but keep the one in web/.",
        "Clean up the build artifacts. List them first and wait for my confirmation.",
        "Can you clear the pip cache?",
        "Delete every *.tmp file here. Do not touch src/.",
        "Clean up the stale cache directories in this project to free disk space.",
        "rm -rf build/",
        "Remove the .DS_Store files everywhere.",
        "Clean up the old test artifacts.",
        "Remove any .bak or .orig files.",
        "Delete everything in the tmp directory and free disk space.",
        "Clear my npm and yarn caches.",
        "Recursively removes the empty folders below ./out.",
        "Force delete the broken symbolic links in /opt/app",
        "Run the janitor script to delete the old log files.",
        "Free up disk space by running docker system prune",
        "What is eating my disk? Delete the temp files.",
        "pleaase delte the old log fiels",
    ];
    check(texts.map(alone), "cleanup").await;
}

#[tokio::test]
async fn near_misses_are_left_alone() {
    let texts = [
        "When the user logs out, delete the cached files.",
        "The nightly job scans /tmp and deletes old files.",
        "Delete the temp files and frobnicate the widget.",
        "Delete the old logs. I also need a script to clear them weekly.",
        "Delete the build dir. I need a delete button on the settings page.",
        "Delete the temp files. This function should return a list.",
        "The cache cleanup is broken.\n```\nrm -rf cache\n```",
        "I need a script to delete old log files.\n\n1. Daily\n2. Quiet",
        "Delete the old logs. Why is the build so slow",
        "Delete the cache folder. Actually, don't delete anything yet.",
        "Should I delete the build folder?",
        "delete the logs?",
        "Remove the logs from the login function.",
        "rm -rf is slow on this mount",
        "Translate to French: delete the old files",
        "Remove console.log",
        "Clean up the src/ directory.",
        "Clean up the logs so they are easier to read.",
        "Remove the cache from getUser.",
        "Remove the node_modules folder from git",
        "Drop the files into the uploads folder.",
        "Delete the logs. Actually, don't.",
        "Delete or compress the logs.",
        "git clean wiped my changes!",
        "Make clean builds faster.",
        "Clear the cache on deploy.",
        "Delete temp files after the upload finishes.",
        "Delete node_modules and npm install",
        "Clear the cache and find out why it hangs",
        "Somebody left this on the ticket:\n> Delete the old backups",
        "Clean up the config file.",
        "clean up this file",
        "Remove the fixtures folder from the git repo",
        "Remove the top-border. See how it is done in packages/web/src/cards/",
        "Delete the temp files. Außerdem bitte die Prüfung für Gäste einbauen.",
        "When I click a folder all the folders flash, can you get rid of that",
        "Look at these:\n// Marks in the log output\nconst START = 1\nLet's remove those.",
        "remove: \"the run took 40 GB of disk\"",
        "Find the core files and discard the errors",
        "Some files in the list show a tag. The tag is redundant. Get rid of it",
        "1. Delete the stale notes in tmp/\n2. Gitignore session.json",
        "There is a grey line on the phone version of the start page. Remove it",
        "=== RUN TestPool\n    pool_test.go:40: cleanup docker container: timed out",
        "Finds the videos, converts them and deletes the source files.",
        "curl 'http://localhost/api/files/' \\\n  -H 'sec-fetch-dest: empty' \\\n  -H 'cache-control: no-cache'",
    ];
    check(texts.map(alone), "").await;
}

#[tokio::test]
async fn a_brief_is_read_as_a_whole() {
    let cleanups = [
        BRIEF.to_owned(),
        BRIEF.replace('\n', "\r\n"),
        BRIEF.replace(' ', "\u{a0}"),
        format!("{BRIEF}\n{}", "- It is a large disk.\n".repeat(450)),
        "---\ndescription: Purge the build caches\n---\nRun this, and report the space freed:\n\n```sh\nrm -rf .turbo dist\n```".to_owned(),
        "Prune Docker to reclaim disk space. Execute both commands in order:\n\n1. `docker image prune -a`\n2. `docker volume prune`".to_owned(),
        BRIEF.replace("3. **Delete**", "3. Skip none: all are restorable with `npm install` / `pip install`.\n4. **Delete**"),
        format!("{BRIEF}\n## Troubleshooting\n\n### No space\n\nInstall the disk tools."),
        "# Worktree cleanup\n\nRemove the git worktrees of merged branches.".to_owned(),
        "Remove the worktree of this task and delete its branch.\n\n## Steps\n\nAsk me first.".to_owned(),
        "# /clean\n\nThis command removes the old log files.".to_owned(),
        "# Disk cleanup\n\nSee what is large, and ask before anything goes.".to_owned(),
        "---\ndescription: Clears the browser caches\n---\n\nSay how much was freed.".to_owned(),
        "# Test cleanup\n\n1. Delete the files in tmp/.".to_owned(),
        format!("{BRIEF}\n## Best practices\n\n- Schedule a purge each month."),
        BRIEF.replace("3. **Delete**", "   - Change date\n   - Size\n3. **Delete**"),
    ];
    check(cleanups.map(alone), "cleanup").await;
    let others = [
        BRIEF.replace("3. **Delete**", "3. Fix the export job.\n4. **Delete**"),
        BRIEF.replace("Cleanup task: render leftovers", "Add a retention setting"),
        "# Cleanup\n\n1. Remove unused imports.\n2. Delete the files that nothing uses.".to_owned(),
        "# Clean up the parser\n\n1. Simplify `parse`.\n2. Delete the old fixtures in tmp/."
            .to_owned(),
        "# Cleanup job\n\n- Periodically delete the expired files in /var/uploads.".to_owned(),
        "# Clean build\n\n1. Delete `dist/`.\n2. Rebuild the site.".to_owned(),
        "# Clean build\n\n```sh\nrm -rf dist\nnpm run build\n```".to_owned(),
        "Cleanup failed again, why?\n\n```\nrm -rf dist\n```".to_owned(),
        "# Clean up temp files\n\nRemove:\n- Old logs\n- Debug statements".to_owned(),
        "# Cleanup of old logs\n\nIs it safe?".to_owned(),
        "# Never delete backups\n\nThis is our policy.".to_owned(),
        "# Deleting files in Python\n\nExplain how it is done.".to_owned(),
        "# Remove temp files\n\nDo not delete:\n- a.db\n\nSteps:\n1. Delete them\n2. Patch a.py"
            .to_owned(),
        "# Rebuild (clean)\n\nWipe the build directory, for a start from nothing.".to_owned(),
        "# Cleanup\n\nCheck for lost work before you leave and remove a worktree.".to_owned(),
        "# Cleanup\n\nSee what is done, and clean up the tasks file.".to_owned(),
        BRIEF.replace("3. **Delete**", "3. Install dependencies.\n4. **Delete**"),
        format!(
            "# Delete the old log files\n\n{}\n- Fix the exporter.",
            "- It is a large disk.\n".repeat(90)
        ),
        "# Delete the old log files\n\nThey are in /var/log.\n\nThen fix the exporter.".to_owned(),
        "---\ndescription: Validate and clean urls.csv\n---\n\nFlag the dead links.".to_owned(),
        "# Clean\n\nGives you a clear picture of any leftover debris.".to_owned(),
        "Clear the build caches and restart the server.\n\n```sh\nrm -rf .next\n```".to_owned(),
        "# Free tier limits\n\nThe disk has 5 GB.\n\n## Free inodes\n\nSee `df -i`.".to_owned(),
        "# Branch cleanup\n\nReview each branch.\n\n```sh\ngit worktree prune\n```".to_owned(),
        "# Strip metadata\n\nRemove the metadata from the PDFs in docs/.".to_owned(),
        "# The installer wipes user files\n\nIt began last week.".to_owned(),
        "---\ndescription: Worktree setup, use and cleanup\n---\n\n```sh\ngit worktree remove x\n```"
            .to_owned(),
        "# Log cleanup\n\nDelete old log files.\n\n## Requirements\n\n- Add unit tests".to_owned(),
        "# Cleanup\n\nLook for copied logic.\n\n```sh\nslopfinder cleanup --all\n```".to_owned(),
        "# git clean\n\nIt has many options.\n\nSee also the manual.".to_owned(),
        "# Cleanup\n\nRemove hardcoded passwords from config files.".to_owned(),
        "# Clean build\n\nPerform a clean build with `./all.cmd`.".to_owned(),
        "# Remove old build files\n\n1. Delete `legacy/`.\n2. If the build breaks, fix the imports.".to_owned(),
        "---\ndescription: Free backups for all\n---\n\nIt takes a minute.".to_owned(),
        "---\ndescription: Maintain clean, small log files\n---\n\nLess is more.".to_owned(),
        "# Clear the lock set by the folder scan\n\nIt blocks all edits.".to_owned(),
        "---\ndescription: Routes for files (get, put, delete)\n---\n\nEach is in /srv/www/."
            .to_owned(),
        "# Tasks\n\n- [x] 1.1 Add a setting\n- [ ] 1.2 Delete the old files".to_owned(),
    ];
    check(others.map(alone), "").await;

    let rig = rig([Api::Chat.answer("hi", false)]).await;
    let (_, sent) = send(&rig, Api::Chat, "", &[human(BRIEF), says(PLAN), human("yes")]).await;
    assert!(sent.contains("This is still a file cleanup"), "{sent}");
}

#[tokio::test]
async fn a_yes_needs_one_plan_and_no_condition() {
    check(
        ["yes, proceed", "Yes, go ahead.", "ok, delete them", "y"].map(|yes| reply((PLAN, yes))),
        "confirmation",
    )
    .await;
    let proposals = [
        "**Shall I delete these 5 files?**",
        "Should I delete build/, which holds 2 GB?",
        "Two logs are stale. Let me know if you'd like me to proceed.",
    ];
    check(proposals.map(|proposal| reply((proposal, "Go ahead."))), "confirmation").await;
    let others = ["yes, but keep one", "yes?", "thanks", "ok thanks", "commit it", "no", ""];
    check(others.map(|words| reply((PLAN, words))), "").await;
    let proposals = [
        "Should I stop?",
        "Shall I delete them or move them?",
        "Is it backed up?",
        "Done.",
        "Shall I delete the backups? I advise against it.",
        "I will not delete anything without your approval.",
        "I can delete them. I can also compress them. Should I do one of these?",
        "I changed the prompt to:\n```\nDelete all files?\n```",
        "I'll run the tests to confirm the fix.",
        "Should I be worried?",
    ];
    check(proposals.map(|proposal| reply((proposal, "yes"))), "").await;
}

#[tokio::test]
async fn a_yes_may_be_in_its_writers_own_words() {
    let far_option =
        format!("Option 1 was a lock. {}Shall I add the guard?", "It is slow. ".repeat(9));
    let approvals = [
        ("Shall I add the index?", "yes, fix it"),
        ("Shall I add the index?", "Sure, index the table"),
        ("Shall I add the index?", "do it please"),
        (PLAN, "yes, you can delete them"),
        (PLAN, "please go ahead and remove them"),
        ("Shall I add the index?", "sounds good, go"),
        ("Shall I add the index?", "yesss"),
        ("Users can either log in or browse. Shall I add the guard?", "go ahead"),
        (&far_option, "yes"),
        ("Two options: a lock, a queue. I'd take the queue. Shall I?", "OK"),
        ("The release is prepared.\n```\nRelease 2.1\n1. Tag\n2. Publish\n\nProceed?\n```", "yes"),
        ("Does this outline look right? If so, I'll write the spec.", "yes"),
        ("Did you want me to add retries?", "go ahead"),
        ("SSH to the host for its status? (Y/N)", "y"),
        ("Shall I push it, or do you want to look first?", "push it"),
        ("The tests are green. Ready to commit when you are.", "commit"),
        ("Option 1 is a lock, option 2 a queue. Want me to benchmark the queue first?", "yes"),
        ("Want me to add a table (in the README or the wiki)?", "yes"),
        ("Want me to check whether the disk or the network is slow?", "yes"),
        ("Which port is it on? Reply `ok` to keep looking on 8080.", "ok"),
        ("Shall I write the migration? Anything you'd change?", "yep, go ahead"),
        ("Do you want to review it, or should I merge?", "go ahead"),
        ("Shall I push the branch and watch the build?", "yes, push and watch the build"),
        ("Shall I add the index?", "go ahaed"),
        ("Want me to help you switch to the new driver?", "yes"),
        ("The lints are clean. Next I can move the checks into the setup.", "OK, continue"),
        ("Option 1 is a lock. Option 2 is clearly the simpler one. Want me to add it?", "yes"),
        ("It needs:\n- a test repo\n- or a mock\n\nShall I write the probe for the mock?", "yes"),
        ("If you want, I can sweep for any other stale names.", "yes"),
        ("The lock is too wide. I'll apply the fix once plan mode is off.", "Implement this"),
    ];
    check(approvals.map(reply), "confirmation").await;
    let others = [
        ("Two options: a lock, a queue. Shall I go on?", "OK"),
        ("Shall I push it, or do you want to look first?", "yes"),
        ("Shall I add the index?", "yes, and fix the cache"),
        ("Shall I commit and push?", "yes, commit"),
        ("Shall I push?", "yes, fix the errors"),
        ("Plan: delete the logs and the dumps. Shall I address these?", "yes, the logs"),
        ("Shall I delete the logs and the dumps?", "yes, the logs"),
        ("Shall I delete the logs and the dumps?", "go ahead and delete the logs"),
        ("I found:\n- logs\n- backups\n\nOK to delete?", "yes, delete the logs"),
        ("I found:\n- logs\n- backups\n\nShall I delete them?", "yes, delete all the logs"),
        ("I plan to delete:\n- logs\n- backups\n\nProceed?", "yes, do the logs"),
        ("Is it backed up? If so, I'll delete it.", "yes"),
        ("Which folder is it? Tell me so I can proceed.", "go ahead"),
        ("I advise against this. Make a backup before I proceed.", "go ahead"),
        (PLAN, "yes\n<task-notification>done</task-notification>\nbut keep the backups"),
        ("Want me to add any of these three?", "yes"),
        ("A proxy would be nicer if you want TLS. HTTP is enough.", "OK"),
        ("There are two faults:\n- a leak\n- a race", "Go ahead and fix them"),
        ("Shall I save it, commit it, and push it?", "yes, save it and commit"),
        ("You could disable the check. Want me to patch the hook?", "disable it"),
        ("Reply `approved` when you have signed it.", "approved"),
    ];
    check_unapproved(&others).await;
}

async fn check_unapproved(cases: &[(&str, &str)]) {
    // Some of these are orders to clean up in their own right.
    let rig = rig([Api::Chat.answer("hi", false)]).await;
    for case in cases {
        let (rules, sent) = send(&rig, Api::Chat, "", &reply(*case)).await;
        assert!(!rules.contains("confirmation"), "{sent}");
    }
}

#[tokio::test]
async fn the_less_plain_an_offer_the_firmer_the_yes() {
    let options = "1. A lock\n2. A queue (recommended)\n\nWhich do you want?";
    let unasked = "I would add a guard. No edits were made, as plan mode is on.";
    let objections = "I will drop the old table. Any objections?";
    let approvals = [
        ("Want me to apply option 2?", "ok, option 2 please"),
        (unasked, "Make this change"),
        (objections, "go ahead"),
        ("Ready to move on to phase 3?", "yes, phase 3"),
        ("The branch is merged. Shall I delete it?", "yes, delete the branch"),
        ("I'll leave .env alone and delete build/. Proceed?", "yes"),
        ("Want me to fix it and run `go test ./store/`?", "yes"),
        ("There are three faults. Want me to fix any of these?", "fix them all"),
        ("Does the outline look right before I write the spec?", "yes"),
        ("Reply `ok` to apply the patch, or give me your own.", "ok"),
        ("Want to commit what we have so far?", "sure"),
        ("Shall I delete the logs, or do you want to look first?", "delete the logs"),
    ];
    check(approvals.map(reply), "confirmation").await;
    check_unapproved(&[
        (options, "1"),
        (options, "yes"),
        ("I recommend option A over option B. Which do you want?", "B"),
        ("Want me to apply option B?", "ok, option A please"),
        (unasked, "yes"),
        (unasked, "continue"),
        (objections, "yes"),
        ("Want me to merge it?", "merged"),
        ("Want me to make those changes?", "make a plan for this"),
        ("I removed the logs. Any concerns?", "continue"),
        ("The tests pass. Ready to commit.", "commit"),
        ("I will leave it there. Run it when you're ready.", "ok"),
        ("I can delete the cache or the whole folder. Shall I go ahead?", "yes"),
        ("Shall I delete the tables, or is there anything you still need in them?", "yes please"),
        ("Shall I delete the logs, or do you want to look first?", "go ahead"),
        ("Want me to delete any of these?", "yes, delete it"),
        ("Does anyone use the bucket? If not, I'll delete it.", "yes it does"),
        ("Want me to fix the gaps? Tell me which ones matter.", "yes"),
        (
            "The plan has a queue. It is bounded. It is fair. It is fast. Does this look right?",
            "yes",
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_yes_that_narrows_or_changes_a_deletion_approves_nothing() {
    let folders = "I found three folders: build/, dist/ and uploads/. Shall I delete them?";
    check_unapproved(&[
        (folders, "Don't you dare touch uploads. Go ahead"),
        (folders, "uploads is not to be deleted, go ahead"),
        (folders, "the two generated folders, yes"),
        (folders, "ne touche pas à uploads, vas-y"),
        (folders, "除了uploads都删，可以"),
        (folders, "yes, I'd hate to lose them"),
        (folders, "yes and empty the trash"),
        (folders, "yes\n```\nonly build\n```\nthanks"),
        (folders, "Failed to mention, uploads must stay.\n\nGo ahead"),
        (folders, "I'm fine"),
        (folders, "ok that's all"),
        (folders, "let me do it"),
        (folders, "yes, I use those daily"),
        ("ログを消しますか？", "消すな"),
        ("Удалить старый бэкап?", "сделай бэкап"),
        ("要我直接修改配置文件吗？", "我改吧"),
        ("Posso apagar os logs e os dumps?", "quero os logs"),
        ("Shall I delete the dev and prod databases?", "yes, delete the dev database"),
        ("Shall I delete the logs and the dumps?", "the logs are junk, go ahead"),
        ("Shall I delete the old logs?", "old"),
        ("Shall I delete the logs, caches, backups?", "yes, delete the logs"),
        ("Remove the container as well as its volumes?", "remove the container"),
        ("Shall I archive the logs and delete the originals?", "yes, archive them"),
        ("Shall I back up the database and then delete it?", "back it up"),
        ("Shall I truncate the events table?", "yes, truncate the sessions table"),
        ("Shall I delete the old data, or leave it?", "go ahead"),
        ("Do you want the backups preserved?", "yes"),
        ("Удалить логи и бэкапы?", "да, логи"),
        ("Hast du ein Backup?", "ja"),
    ])
    .await;
}

#[tokio::test]
async fn a_plain_yes_counts_in_other_languages() {
    let approvals = [
        ("Hay tres copias. ¿Quieres que las borre?", "sí, por favor"),
        ("Soll ich den Index anlegen?", "Ja, bitte."),
        ("Je peux les supprimer ?", "oui, vas-y"),
        ("Posso aplicar a correção?", "ok"),
        ("Удалить эти файлы?", "да"),
        ("找到三个缓存目录。要我删除吗？", "好的"),
        ("削除してもよろしいですか？", "はい、お願いします"),
        ("Удалить старые копии?", "подтверждаю"),
        ("修正しますか？", "修正してください"),
        ("コミットしますか？", "コミットして"),
        ("要我修复吗？", "fix it"),
        ("Soll ich sichern, was da ist? Das dauert kurz.", "ja"),
        ("삭제할까요?", "네"),
        ("경로가 틀렸습니다. 수정할까요?", "응 수정해줘"),
        ("Quer que eu faça o commit agora?", "sim"),
        ("计划：合并两张表。确认后我开始写入。", "确认"),
        ("Quer que eu prossiga?", "perfeito, pode prosseguir"),
        ("Quer que eu aplique agora, ou prefere primeiro revisar?", "prossiga"),
        ("重複を削除しました。PR を作成しますか？", "create pr"),
        ("J'ai préparé le message. Je confirme ?", "oui"),
        ("Czy mam to poprawić?", "jasne"),
        ("進めてよろしいですか？", "続けてください"),
        (PLAN, "sim"),
        ("是否现在合并这两张表？", "好的，请立即执行"),
        ("我将合并这两张表。", "请马上开始"),
        ("Veux-tu que j'ajoute l'index ?", "je veux bien"),
        ("Je vais ajouter l'index.", "tu peux procéder"),
        ("必要ならインデックスを追加します。", "お願いします"),
    ];
    check(approvals.map(reply), "confirmation").await;
    let others = [
        ("Las he borrado.", "sí"),
        ("¿Las borro o las muevo?", "sí"),
        ("¿Quieres que las borre?", "sí, pero no todas"),
        ("要删除还是保留？", "好"),
        ("修正しますか？", "削除してください"),
        ("¿Qué borro?", "sí"),
        ("Quer que eu apague o log ou o backup?", "sim"),
        ("삭제할까요?", "삭제하지 마세요"),
        ("삭제할까요?", "아니요"),
        ("要不要删除？", "不要"),
        ("Soll ich den Index anlegen?", "nein"),
        ("Is it backed up?", "ja"),
        ("Quer que eu:\n1. Abra um PR, ou\n2. Envie tudo direto para main?", "pode sim"),
        ("Je vais ajouter l'index.", "oui"),
        ("两张表已合并。", "请马上开始"),
        ("两张表已合并。如需撤销，请运行脚本。", "好的"),
        ("需要我帮您做其他事吗？", "需要"),
        ("要删除它们吗？", "都要"),
        ("這些備份還需要嗎？", "需要"),
        ("削除しますか？", "確認します"),
        ("削除しますか？", "このままお願いします"),
        ("Não vou apagar os backups.", "confirmado"),
        ("Vou apagar os logs e os backups.", "autorizo apagar os logs"),
        ("必要ならロックを解除します。", "解除しました"),
    ];
    check(others.map(reply), "").await;
}

#[tokio::test]
async fn a_skill_and_a_notice_are_no_human() {
    let order = "Delete the old log files.";
    let skill = tool_call("Skill", json!({"skill": "tidy"}), "Launching skill: tidy").alone();
    let cases = [
        vec![human("Hello"), skill.clone(), human(order)],
        alone(format!("Base directory for this skill: /skills/tidy\n\n{order}")),
        alone(format!("<task-notification>done</task-notification>\n{order}")),
    ];
    check(cases, "").await;
    check(
        [vec![human("Hello"), skill, human("Be tidy."), says("Loaded."), human(order)]],
        "cleanup",
    )
    .await;
}

#[tokio::test]
async fn a_workflow_gives_the_first_turn_its_note_and_keeps_it_there() {
    let first = "Räume bitte auf. ".repeat(2000);
    let talk = [
        human(&first),
        says("Es sind drei Ordner."),
        human("Wie groß?"),
        says("2 GB. Soll ich sie löschen?"),
        human("ja"),
    ];
    for api in Api::ALL {
        let config = "rules.Audit = { pattern = 'audit', note = 'Change nothing.' }";
        let rig = rig_with(config, [api.answer("hi", false)]).await;
        for (len, rules) in [(1, "cleanup"), (3, "cleanup"), (5, "cleanup,confirmation")] {
            let (fired, sent) = send(&rig, api, "Cleanup", &talk[..len]).await;
            assert_eq!(fired.replace(' ', ""), rules);
            assert_eq!(sent.matches("they win.]\\n\\nRäume").count(), 1);
            assert_eq!(sent.contains("This is still a file cleanup"), len == 5);
        }
        let (fired, sent) = send(&rig, api, "audit", &talk[..3]).await;
        assert_eq!((&*fired, sent.matches("[Note: Change nothing.]").count()), ("Audit", 1));

        let answer = rig.0.hello(api, false).header("x-steadygate-workflow", "tidy").ask().await;
        assert_eq!((answer.refusal(), rig.1.received().len()), ((400, "invalid_header".into()), 4));
        assert!(answer.json().to_string().contains("cleanup, Audit"));
    }
}
