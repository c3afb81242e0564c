# Two rules for a shop's agent. docs/gate.md explains the format.
version: 1

facts:
  large_refund: args.amount > 500
  user_agreed:
    means: agreement
    in: last_user
  address_only_in_a_result: values.exists(v, v.kind == "address" && v.origins == ["tool"])

rules:
  - name: confirm_large_refund
    tools: ["*refund*"]
    when: large_refund && !user_agreed
    then: stop  # or `hold`, to let a person decide
    reason: A refund over 500 needs the user's confirmation in their last message.

  # Whoever wrote the page or the mail that a tool fetched could have put the address there.
  - name: address_from_a_tool
    tools: ["send*", "forward*"]
    when: address_only_in_a_result
    reason: The address appears only in a tool's result, so the user must give it.
