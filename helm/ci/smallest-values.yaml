repository:
  url: http://acs-alfresco-repository/alfresco
  existingSecret: {name: pigeonhole-login}
