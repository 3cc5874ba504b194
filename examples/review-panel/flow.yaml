# yaml-language-server: $schema=../../docs/workflow.schema.json
# taskherd run examples/review-panel/flow.yaml --input '{"proposal": "Move the nightly export to hourly."}'
name: review-panel
description: One agent per angle reviews a proposal, and a model sums up their findings.

input_schema:
  proposal: { type: str, required: true }
  angles: { type: list, items: { type: str }, min_length: 1, default: [cost, security, operations] }

nodes:
  - name: review
    type: dynamic_parallel
    items: "{{ state.angles }}"
    item_var: angle
    max_concurrency: 5
    action:
      uses: agent.run
      with:
        name: "Review: {{ angle }}"
        prompt: "Review this proposal for {{ angle }} alone, in three sentences at most.\n\n{{ state.proposal }}"
        tools: []
    output: reviews

  - name: sum up
    uses: llm.call
    with:
      messages:
        - role: system
          content: Recommend yes or no in one paragraph. Name any review that is missing.
        - role: user
          content: |
            {{ state.proposal }}
            {% for review in state.reviews %}
            {{ review.state.angle }}: {{ review.state.result | default("(this review failed)") }}
            {% endfor %}
    output: { result: "{{ result.content }}" }

  - name: save
    uses: file.write
    with: { path: "reviews/{{ state.proposal | sha256 | truncate(12, end='') }}.md", content: "{{ state.result }}" }
