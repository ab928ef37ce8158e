// The Jenkinsfile that test_multibranch_client.py needs on a real Jenkins. Commit it as `Jenkinsfile` in a
// pull request of a repository that a multibranch project follows.
//
// Plugins: Pipeline and GitHub Branch Source. It needs one agent, on which it checks the repository out.

pipeline {
    agent any

    options {
        // So that a held build keeps the next one in the queue.
        disableConcurrentBuilds()
        timeout(time: 10, unit: 'MINUTES')
    }

    parameters {
        string(name: 'BOT_RUN_ID', defaultValue: '')
        string(name: 'ENDING', defaultValue: 'pass')
    }

    stages {
        stage('Hold') {
            when { expression { params.ENDING == 'hold' } }
            steps {
                sleep time: 5, unit: 'MINUTES'
            }
        }
    }
}
