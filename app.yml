name: gatecrew
