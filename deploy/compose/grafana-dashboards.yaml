apiVersion: 1
providers:
  - {name: lagtail, type: file, options: {path: /dashboards}}
