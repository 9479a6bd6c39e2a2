policy:
  allow_implicit_invocation: false

# harness skill format 1 71e66684a1100d9a
