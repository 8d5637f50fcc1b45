repos:
  - repo: local
    hooks:
      - id: index-validate
        name: index validate
        entry: index validate
        language: system
        files: ^(registry/|campaigns/|hardware/|site/|index\.toml$)
        pass_filenames: false
