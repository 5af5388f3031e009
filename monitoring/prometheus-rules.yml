# Alerting rules for Prometheus 2.42 or later. docs/prometheus.md has the scrape settings.
# Give each namespace's API servers a job of their own, and start all jobs' names with "streamer".
groups:
  - name: streamer-alerts
    rules:
      # A series also goes missing when nobody can tell, or when its rule has over 100 keys. An
      # alert that fires then holds itself up, so that it is not reported as resolved.
      - alert: StreamerAlert
        expr: |
          max by (job, rule, model, key) (streamer_alert_firing)
          or (
            max by (job, rule, model, key) (ALERTS{alertname="StreamerAlert"})
            unless on (job) min by (job) (streamer_alerts_stale) == 0
            unless on (job, rule) streamer_rule_stale == 0
          )
          or (
            max by (job, rule, model, key) (ALERTS{alertname="StreamerAlert"})
            and on (job, rule) streamer_rule_firing_keys > 100
          )
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          # Without the key, which is users' text: a receiver may take it for markup.
          summary: "The rule {{ $labels.rule }} fires for a key of {{ $labels.model }}"
          description: "`streamer alerts {{ $labels.rule }}` says why."

      - alert: StreamerCannotTell
        expr: min by (job) (streamer_alerts_stale) == 1
        for: 1m
        keep_firing_for: 2m
        labels: {severity: critical}
        annotations:
          summary: Some alert rules cannot tell, so silence is no all-clear
          description: "`streamer alerts` says why."

  - name: streamer-health
    rules:
      - alert: StreamerNotScraped
        expr: max by (job) (up{job=~"streamer.*"}) == 0 or absent(up{job=~"streamer.*"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No process of the job {{ $labels.job }} answers"

      - alert: StreamerStoreOrKafkaAway
        expr: max by (job) (streamer_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The API cannot reach Redis or Kafka. Its /readyz says which

      - alert: StreamerNoWorker
        # Without Kafka there is no lag, and no need for workers.
        expr: max by (job) (streamer_workers) == 0 and on (job) streamer_lag
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker runs, so nothing is counted

      - alert: StreamerModelBehind
        expr: max by (job, model) (streamer_model_behind_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The counts of {{ $labels.model }} are over 5 minutes behind Kafka"

      - alert: StreamerLagGrowing
        expr: deriv(sum by (job, topic) (max by (job, topic, partition) (streamer_lag))[10m:1m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.topic }} is growing. Act before it reaches the retention"

      - alert: StreamerDeadLetters
        expr: max by (job, reason) (increase(streamer_dead_letters_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records cannot be counted: {{ $labels.reason }}"
          description: "`streamer dead-letters` lists them."

      - alert: StreamerMappingSlip
        expr: max by (job, model) (streamer_mapping_warnings) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The mapping of {{ $labels.model }} seems to have a slip"
          description: "`streamer status` spells it out."

      - alert: StreamerNoticesUndelivered
        expr: max by (job, destination) (streamer_notices_waiting) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The notifier does not get through to {{ $labels.destination }}"
          description: "`streamer notices` says why."
