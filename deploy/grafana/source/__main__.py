"""Write the dashboards' JSON: python -m deploy.grafana.source"""

from deploy.grafana.source import rendered

for file, text in rendered().items():
    file.write_text(text)
    print(file)
