# Every switch on, beside a release of Alfresco's chart named acs.
repository:
  existingConfigMap: {name: alfresco-infrastructure}
  existingSecret: {name: pigeonhole-login}
setup:
  existingSecret: {name: pigeonhole-administrator}
messageBroker:
  existingConfigMap: {name: alfresco-infrastructure}
  existingSecret: {name: acs-alfresco-cs-brokersecret}
kafka:
  url: kafka+ssl://kafka-bootstrap:9093/alfresco.repo.event2?mechanism=SCRAM-SHA-512
  existingSecret: {name: pigeonhole-kafka}
  caSecret: {name: kafka-cluster-ca-cert}
relay: {enabled: true}
database:
  existingSecret: {name: pigeonhole-database}
settings:
  ocr_languages: [eng, deu]
  confidential_tags: [confidential]
autoscaling: {enabled: true, minReplicas: 2, targetBacklog: 200}
ingress:
  enabled: true
  className: traefik
  host: pigeonhole.example.com
  tlsSecret: pigeonhole-tls
networkPolicy:
  enabled: true
  from:
    - namespaceSelector:
        matchExpressions:
          - {key: kubernetes.io/metadata.name, operator: In, values: [traefik, monitoring]}
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 5432}]
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
prometheusRule:
  enabled: true
  labels: {release: prometheus}
grafanaDashboard: {enabled: true}
