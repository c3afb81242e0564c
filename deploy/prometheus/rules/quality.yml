# Alerts on a change for the worse, at any volume. docs/alerts.md explains the method and gives its
# measured speed. Lines marked TUNE are the ones meant for changing.
#
# No window of time suits both 300 calls a day and 2,000 a minute, so these rules count verdicts:
# each evaluation takes what is new and adds it to running sums. `last_over_time(x[2h] offset 1ms)`
# reads "x at the evaluation before". So the rules must stay in one group and in this order.
groups:
  - name: sidelight-quality
    rules:
      # ---- 1. What each counter gained since the evaluation before --------------------------------

      - record: sidelight:clock:seconds
        expr: vector(time())
      - record: sidelight:clock:elapsed
        expr: time() - last_over_time(sidelight:clock:seconds[2h] offset 1ms) or vector(0)

      # One query, so that all counters are from the same scrape.
      - record: sidelight:counter:now
        expr: |
          label_replace(
            label_replace(
              {__name__=~"sidelight_verdicts_total|sidelight_judge_verdicts_total|sidelight_proven_errors_total|sidelight_confidence_sum|sidelight_confidence_count|sidelight_upstream_responses_total|sidelight_calls_refused_total|sidelight_records_dropped_total|sidelight_dead_letters_total|sidelight_audits_total"},
              "counter", "$1", "__name__", "sidelight_(.+?)(_total)?"),
            "signal", "hallucination", "counter", "proven_errors")
      - record: sidelight:counter:before
        expr: last_over_time(sidelight:counter:now[2h] offset 1ms)

      # Unlike increase(), this counts what a series was born with. The four cases:
      #   the counter went on, perhaps after a gap (but if one status fell, they all restarted);
      #   a process we know restarted, or began a series: all of it is new;
      #   a process we meet for the first time: all of it is new, unless it has clearly run for long;
      #   the series is missing just now.
      - record: sidelight:counter:gain
        expr: |
          (sidelight:counter:now - sidelight:counter:before >= 0 unless (
            sidelight:counter:now > sidelight:counter:before
            and ignoring (status) sidelight:counter:now < sidelight:counter:before))
          or (sidelight:counter:now and on (job, instance) sidelight:counter:before)
          or (sidelight:counter:now unless on (job, instance) sidelight:counter:now > 500)
          or 0 * sidelight:counter:before

      # Summed over replicas. Where `sidelight_detector_info` names the detector's version, that
      # becomes a label, so a new detector starts a history of its own and is no spike.
      - record: sidelight:new
        expr: |
          sum without (job, instance) (
            sidelight:counter:gain * on (job, instance, signal) group_left (version)
              topk by (job, instance, signal) (1,
                timestamp(sidelight_detector_info) or last_over_time(sidelight_detector_info[2h])) ^ 0
            or ignoring (version) sidelight:counter:gain)

      # ---- 2. Streams: each splits an app's and model's new calls into `flagged` and `passed` -----

      - record: sidelight:stream:new
        labels: {stream: local}
        expr: |
          sum by (app, model, signal, version, status) (
            sidelight:new{counter="verdicts", status=~"flagged|passed"})
      # Calls that were judged because they looked bad say nothing of a rate.
      - record: sidelight:stream:new
        labels: {stream: judged}
        expr: |
          sum by (app, model, signal, judge, status) (
            sidelight:new{counter="judge_verdicts", pick="random", status=~"flagged|passed"})
      - record: sidelight:stream:new
        labels: {stream: proven, status: flagged}
        expr: sum by (app, model, signal, version) (sidelight:new{counter="proven_errors"})
      - record: sidelight:stream:new
        labels: {stream: proven, status: passed}
        expr: |
          clamp_min(sum by (app, model, signal, version) (
            sidelight:stream:new{stream="local", signal="hallucination"}
            or -sidelight:stream:new{stream="proven", status="flagged"}), 0)
      # Here `flagged` is a call that could not be checked.
      - record: sidelight:stream:new
        labels: {stream: unchecked, status: flagged}
        expr: |
          sum by (app, model, signal, version) (
            sidelight:new{counter="verdicts", status=~"skipped|failed"})
      - record: sidelight:stream:new
        labels: {stream: unchecked, status: passed}
        expr: sum by (app, model, signal, version) (sidelight:stream:new{stream="local"})
      # A call with a confidence of 0.8 counts as 0.8 of a pass and 0.2 of a flag.
      - record: sidelight:stream:new
        labels: {stream: doubt, signal: confidence, status: passed}
        expr: sum by (app, model, source) (sidelight:new{counter="confidence_sum"})
      - record: sidelight:stream:new
        labels: {stream: doubt, signal: confidence, status: flagged}
        expr: |
          clamp_min(sum by (app, model, source) (
            sidelight:new{counter="confidence_count"} or -sidelight:new{counter="confidence_sum"}), 0)

      # A model that was switched off gets no verdicts that could clear its alert.
      - record: sidelight:stream:active
        expr: |
          sum without (status) (
            max_over_time(sidelight:stream:new{stream="judged"}[12h])
            or max_over_time(sidelight:stream:new[2h])) > 0

      # ---- 3. Watches: each splits a stream into the `run` of bad calls under way and the `past` --

      - record: sidelight:watch:calls
        labels: {period: run}
        expr: |
          last_over_time(sidelight:watch:carried{period="run"}[2h] offset 1ms)
            + ignoring (watch, period) group_left sidelight:stream:new
          or ignoring (period) (
            label_replace(sidelight:stream:new, "watch", "spike", "", "")
            or label_replace(sidelight:stream:new{stream="local"}, "watch", "burst", "", "")
            or label_replace(sidelight:stream:new{stream=~"local|doubt"}, "watch", "creep", "", ""))
      - record: sidelight:watch:calls
        labels: {period: past}
        expr: |
          (last_over_time(sidelight:watch:carried{period="past"}[2h] offset 1ms)
            and ignoring (period) sidelight:watch:calls{period="run"})
          or ignoring (period) 0 * sidelight:watch:calls{period="run"}
      - record: sidelight:watch:size
        expr: sum without (status) (sidelight:watch:calls)
      - record: sidelight:watch:share
        expr: sidelight:watch:calls{status="flagged"} / ignoring (status) (sidelight:watch:size > 0)

      # The odds of a flag in the run over those in the past.
      - record: sidelight:watch:rise
        expr: |
          sidelight:watch:calls{period="run", status="flagged"}
            / ignoring (status, period) sidelight:watch:calls{period="run", status="passed"}
            / ignoring (status, period) (sidelight:watch:calls{period="past", status="flagged"} + 1)
            * ignoring (status, period) (sidelight:watch:calls{period="past", status="passed"} + 1)

      # TUNE: a run ends when its rise falls to this, so no smaller rise can alert, whatever the
      # volume. From 5% flagged, the three are 30%, 8.7% and 6.2%. It also ends when under 1% of it
      # is flagged, or under 0.1% for proven errors.
      - record: sidelight:watch:running
        expr: |
          (sidelight:watch:rise{watch="burst"} > 8
            or sidelight:watch:rise{watch="spike"} > 1.8
            or sidelight:watch:rise{watch="creep"} > 1.25)
          and ignoring (period) (
            sidelight:watch:share{period="run"} > 0.01
            or sidelight:watch:share{period="run", stream="proven"} > 0.001)

      # How surely run and past differ, where 1 is sure enough: the log-likelihood ratio of their
      # 2 x 2 table (a G-test) over a bar. A short run has had many chances to arise by luck in a long
      # past, so its bar is higher. TUNE: the bar starts at 7 and stops at 14. Each 1 added to both
      # leaves about a third of the false alarms, and costs about 15 verdicts of delay.
      - record: sidelight:watch:evidence
        expr: |
          sum without (status, period) (
            sidelight:watch:calls * ln(
              (sidelight:watch:calls > 0)
                / ignoring (status) group_left sidelight:watch:size
                / ignoring (period) group_left sum without (period) (sidelight:watch:calls)
                * ignoring (status, period) group_left sum without (period) (sidelight:watch:size)))
          / clamp_max(7 + 1.5 * ln(
            1 + sidelight:watch:size{period="past"} / ignoring (period) sidelight:watch:size{period="run"}), 14)
          and sidelight:watch:running

      # 1 from the moment of proof until the run ends. TUNE: 5 flagged calls at the least.
      - record: sidelight:watch:alarm
        expr: |
          (sidelight:watch:evidence >= 1
            and ignoring (status, period) sidelight:watch:calls{period="run", status="flagged"} >= 5) ^ 0
          or (last_over_time(sidelight:watch:alarm[2h] offset 1ms) and sidelight:watch:running)
          or 0 * sum without (period) (sidelight:watch:size)

      # The part of the run that stays in it. A proven run is trimmed, so that it ends soon after a
      # repair however long the trouble lasted. An unproven one ends once it dwarfs its past.
      - record: sidelight:watch:kept
        expr: |
          (1.2 / clamp_min(sidelight:watch:evidence, 1.2) and sidelight:watch:alarm == 1)
          or (sidelight:watch:running ^ 0 and
            sidelight:watch:size{period="run"} < ignoring (period) 3 * sidelight:watch:size{period="past"})
          or 0 * sidelight:watch:alarm

      # When the run began, in Unix seconds.
      - record: sidelight:watch:since
        expr: |
          (last_over_time(sidelight:watch:since[2h] offset 1ms) and sidelight:watch:kept > 0)
          or time() + 0 * sidelight:watch:kept

      - record: sidelight:watch:carried
        labels: {period: run}
        expr: sidelight:watch:calls{period="run"} * ignoring (status, period) group_left sidelight:watch:kept
      # A run that ends joins the past. Trimmings are let in gradually over the first day, so an
      # incident does not become the norm and a lasting change does.
      # TUNE: the past fades over a day (the first 86400), but not below 2000 calls.
      - record: sidelight:watch:carried
        labels: {period: past}
        expr: |
          sidelight:watch:calls{period="past"} * ignoring (status) group_left
            clamp(2000 / sidelight:watch:size{period="past"}, scalar(exp(-sidelight:clock:elapsed / 86400)), 1)
          + ignoring (period) sidelight:watch:calls{period="run"} * ignoring (status, period) group_left () (
            (sidelight:watch:kept == bool 0)
            + (1 - sidelight:watch:kept) * clamp_max((time() - sidelight:watch:since) / 86400, 1))

      # For each alarm, where its link starts: a call may begin five minutes before its verdict.
      - record: sidelight:watch:raised
        expr: |
          sidelight:watch:since - 300 and sidelight:watch:alarm == 1
          and ignoring (watch) sidelight:stream:active

      # ---- 4. Sums for the alerts in levels.yml ---------------------------------------------------

      # The last 10 minutes, or the last 200 verdicts if those are more.
      - record: sidelight:recent:calls
        expr: |
          sidelight:stream:new{stream="local"}
            + last_over_time(sidelight:recent:calls[2h] offset 1ms) * ignoring (status) group_left clamp(
                200 / sum without (status) (last_over_time(sidelight:recent:calls[2h] offset 1ms)),
                scalar(exp(-sidelight:clock:elapsed / 600)), 1)
          or sidelight:stream:new{stream="local"}
      # Each prompt version's last two days. It outlives its counters, until it has faded away.
      - record: sidelight:prompt:calls
        expr: |
          sum by (app, model, signal, version, prompt_version, status) (
            sidelight:new{counter="verdicts", status=~"flagged|passed"}
            or last_over_time(sidelight:prompt:calls[2h] offset 1ms)
              * scalar(exp(-sidelight:clock:elapsed / 172800))) > 0.1

      # ---- 5. Alerts. The value of each is the time at which its links start ----------------------

      - alert: HallucinationRateSpike
        expr: |
          min by (app, model, signal, stream) (
            sidelight:watch:raised{stream="local", signal="hallucination", watch!="creep"})
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: More answers of {{ $labels.app }} ({{ $labels.model }}) are flagged as hallucination
          description: &flagged_shares >-
            {{ $of := printf "app=%q, model=%q, signal=%q, stream=%q" $labels.app $labels.model $labels.signal $labels.stream -}}
            {{ $shares := printf "max by (period) (sidelight:watch:share{%s} and ignoring (period) topk(1, sidelight:watch:evidence{%s}))" $of $of -}}
            {{ range query $shares | sortByLabel "period" -}}
            {{ if eq .Labels.period "past" }}From {{ else }} to {{ end }}{{ .Value | humanizePercentage }}
            {{- end }} of checked calls.
          link: &flagged_calls >-
            {{ or $externalLabels.sidelight_url "http://localhost:8081" }}/calls?app={{ $labels.app | urlquery
            }}&model={{ $labels.model | urlquery }}&signal={{ $labels.signal }}&status=flagged&since={{ printf "%.0f" $value }}
          changes: &changes >-
            {{ or $externalLabels.sidelight_url "http://localhost:8081" }}/changes?app={{ $labels.app | urlquery
            }}&model={{ $labels.model | urlquery }}&signal={{ $labels.signal }}&since={{ printf "%.0f" $value }}
          runbook: docs/runbook.md#hallucinationratespike

      # Wrong sums and contradicted numbers are seldom flagged in error, so a few are enough.
      - alert: ProvenErrorSpike
        expr: min by (app, model, signal, stream) (sidelight:watch:raised{stream="proven"})
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: More answers of {{ $labels.app }} ({{ $labels.model }}) have a provable error
          description: *flagged_shares
          link: *flagged_calls
          changes: *changes
          runbook: docs/runbook.md#provenerrorspike

      # The one measure of an app that gives the model no context to check against.
      - alert: JudgedHallucinationSpike
        expr: |
          min by (app, model, signal, stream, judge) (
            sidelight:watch:raised{stream="judged", signal="hallucination"})
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.judge }} finds more hallucinations in random calls of {{ $labels.app }} ({{ $labels.model }})
          description: *flagged_shares
          link: *flagged_calls
          changes: *changes
          runbook: docs/runbook.md#judgedhallucinationspike

      - alert: ShortcutRateSpike
        expr: |
          min by (app, model, signal, stream, judge) (
            sidelight:watch:raised{stream=~"local|judged", signal="shortcut", watch!="creep"})
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: More answers of {{ $labels.app }} ({{ $labels.model }}) are flagged for a shortcut
          description: *flagged_shares
          link: *flagged_calls
          changes: *changes
          runbook: docs/runbook.md#shortcutratespike

      - alert: FlaggedShareCreep
        expr: min by (app, model, signal, stream) (sidelight:watch:raised{stream="local", watch="creep"})
        for: 30m
        keep_firing_for: 30m
        labels: {severity: warning}
        annotations:
          summary: A small, lasting rise in {{ $labels.signal }} flags for {{ $labels.app }} ({{ $labels.model }})
          description: *flagged_shares
          link: *flagged_calls
          changes: *changes
          runbook: docs/runbook.md#flaggedsharecreep

      # TUNE: the checked share must also have fallen below 0.8 of what it was.
      - alert: CheckedShareDrop
        expr: |
          min by (app, model, signal, stream) (
            sidelight:watch:raised{stream="unchecked"} and
            1 - sidelight:watch:share{period="run"} < ignoring (period) 0.8 * (1 - sidelight:watch:share{period="past"}))
        for: 5m
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: Fewer calls of {{ $labels.app }} ({{ $labels.model }}) can be checked for {{ $labels.signal }}
          description: The flagged share now speaks for less of the traffic, and may hide a rise.
          link: >-
            {{ or $externalLabels.sidelight_url "http://localhost:8081" }}/calls?app={{ $labels.app | urlquery
            }}&model={{ $labels.model | urlquery }}&signal={{ $labels.signal }}&status=skipped&since={{ printf "%.0f" $value }}
          runbook: docs/runbook.md#checkedsharedrop

      - alert: ConfidenceDrop
        expr: min by (app, model, source) (sidelight:watch:raised{stream="doubt", source!="wording"})
        for: 5m
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} is less confident in {{ $labels.app }}, by {{ $labels.source }}"
          description: Mean confidence has fallen by more than chance explains.
          link: &all_calls >-
            {{ or $externalLabels.sidelight_url "http://localhost:8081" }}/calls?app={{ $labels.app | urlquery
            }}&model={{ $labels.model | urlquery }}&since={{ printf "%.0f" $value }}
          runbook: docs/runbook.md#confidencedrop

      # Wording follows the prompt's tone as much as the model's doubt, so this only informs.
      - alert: HedgingRise
        expr: min by (app, model, source) (sidelight:watch:raised{stream="doubt", source="wording"})
        for: 5m
        keep_firing_for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.model }} hedges more in {{ $labels.app }}"
          description: Mean confidence, read from wording alone, has fallen.
          link: *all_calls
          runbook: docs/runbook.md#hedgingrise
