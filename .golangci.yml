version: "2"
run:
  build-tags: [root]
linters:
  default: standard
  enable: [misspell]
