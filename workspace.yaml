load_from:
  - python_module:
      module_name: tthe.pipelines.definitions
      location_name: tthe
