"""The translated error messages of the C library, bash and Windows, for the languages that are common in tickets."""

TRANSLATIONS: dict[str, tuple[str, ...]] = {
    "refused": (
        "拒绝连接", "連線被拒絕", "接続を拒否されました", "연결이 거부됨", "Verbindungsaufbau abgelehnt",
        "Connexion refusée", "Conexión rehusada", "Conexão recusada", "В соединении отказано", "积极拒绝",
        "Verbindung verweigerte", "отверг запрос на подключение",
    ),
    "timed-out": (
        "连接超时", "連線超過時間", "接続がタイムアウトしました", "연결 시간 초과",
        "Die Wartezeit für die Verbindung ist abgelaufen", "Connexion terminée par expiration du délai d'attente",
        "Expiró el tiempo de conexión", "Tempo esgotado para conexão", "Время ожидания соединения истекло",
        "没有正确答复",
    ),
    "no-route": (
        "没有到主机的路由", "找不到通往該主機的路由路徑", "ホストへの経路がありません", "호스트로 갈 루트가 없음",
        "Keine Route zum Zielrechner", "Aucun chemin d'accès pour atteindre l'hôte cible",
        "No existe ninguna ruta hasta el `host'", "Não há rota para o host", "Нет маршрута до узла",
    ),
    "network-unreachable": (
        "网络不可达", "無法接觸網路", "ネットワークに届きません", "네트워크가 접근 불가능합니다",
        "Das Netzwerk ist nicht erreichbar", "Le réseau n'est pas accessible", "La red es inaccesible",
        "A rede está fora de alcance", "Сеть недоступна",
    ),
    "reset": (
        "连接被对方重设", "連線被對方重設", "接続が相手からリセットされました", "상대편이 연결을 끊음",
        "Die Verbindung wurde vom Kommunikationspartner zurückgesetzt",
        "Connexion ré-initialisée par le correspondant", "Conexión reinicializada por la máquina remota",
        "Conexão fechada pela outra ponta", "Соединение разорвано другой стороной", "强迫关闭了一个现有的连接",
    ),
    "name-not-resolved": (
        "未知的名称或服务", "名稱或服務未知", "名前またはサービスが不明です", "이름 혹은 서비스를 알 수 없습니다",
        "Der Name oder der Dienst ist nicht bekannt", "Nom ou service inconnu", "Nombre o servicio desconocido",
        "Nome ou serviço desconhecido", "Неизвестное имя или служба",
    ),
    "dns-unanswered": (
        "域名解析暂时失败", "解析名稱時發生暫時性錯誤", "名前解決に一時的に失敗しました",
        "name resolution에서 일시적인 실패", "Temporärer Fehler bei der Namensauflösung",
        "Échec temporaire dans la résolution du nom", "Fallo temporal en la resolución del nombre",
        "Falha temporário na resolução de nome", "Временный сбой в разрешении имен",
    ),
    "no-space": (
        "设备上没有空间", "裝置上已無多餘空間", "デバイスに空き領域がありません", "장치에 남은 공간이 없음",
        "Auf dem Gerät ist kein Speicherplatz mehr verfügbar", "Aucun espace disponible sur le périphérique",
        "No queda espacio en el dispositivo", "Não há espaço disponível no dispositivo",
        "На устройстве не осталось свободного места",
    ),
    "read-only": (
        "只读文件系统", "唯讀的檔案系統", "読み込み専用ファイルシステムです", "읽기전용 파일 시스템",
        "Das Dateisystem ist nur lesbar", "Système de fichiers accessible en lecture seulement",
        "Sistema de ficheros de sólo lectura", "Sistema de arquivos somente para leitura",
        "Файловая система доступна только для чтения",
    ),
    "permission-denied": (
        "权限不够", "拒絕不符權限的操作", "許可がありません", "허가 거부", "Keine Berechtigung",
        "Permission non accordée", "Permiso denegado", "Permissão negada", "Отказано в доступе", "拒绝访问",
        "Zugriff verweigert", "アクセスが拒否されました",
    ),
    "not-permitted": (
        "不允许的操作", "此項操作並不被允許", "許可されていない操作です", "명령을 허용하지 않음",
        "Die Operation ist nicht erlaubt", "Opération non permise", "Operación no permitida",
        "Operação não permitida", "Операция не позволена",
    ),
    "stale-mount": (
        "传输端点尚未连接", "过旧的文件控柄", "傳輸的兩端尚未連線", "過舊的檔案控柄", "通信端点が接続されていません",
        "전송 종료지점이 연결되어 있지 않습니다", "끊어진 파일 핸들", "Der Socket ist nicht verbunden",
        "Veraltete Dateizugriffsnummer (file handle)", "Noeud final de transport n'est pas connecté",
        "Panne d'accès au fichier", "El otro extremo de la conexión no está conectado",
        "`handle' de fichero en desuso", "Ponto final de transporte não está conectado",
        "Manipulador de arquivo corrompido", "Конечная точка передачи не подсоединена",
        "Устаревший дескриптор файла",
    ),
    "io-error": (
        "输入/输出错误", "輸入/輸出錯誤", "入力/出力エラーです", "입력/출력 오류", "Eingabe-/Ausgabefehler",
        "Erreur d'entrée/sortie", "Error de entrada/salida", "Erro de entrada/saída", "Ошибка ввода/вывода",
    ),
    "out-of-memory": (
        "无法分配内存", "無法配置記憶體", "メモリを確保できません", "메모리를 할당할 수 없습니다",
        "Nicht genügend Hauptspeicher verfügbar", "Ne peut allouer de la mémoire", "No se pudo asignar memoria",
        "Não foi possível alocar memória", "Невозможно выделить память",
    ),
    "too-many-files": (
        "打开的文件过多", "開啟太多檔案", "ファイルを開きすぎです", "열린 파일이 너무 많음",
        "Zu viele offene Dateien", "Trop de fichiers ouverts", "Demasiados ficheros abiertos",
        "Muitos arquivos abertos", "Слишком много открытых файлов",
    ),
    "address-in-use": (
        "地址已在使用", "位址已經有在使用", "アドレスは既に使用中です", "주소가 이미 사용 중입니다",
        "Die Adresse wird bereits verwendet", "Adresse déjà utilisée", "La dirección ya se está usando",
        "Endereço já em uso", "Адрес уже используется",
    ),
    "locked": (
        "设备或资源忙", "裝置或系統資源忙碌中", "デバイスもしくはリソースがビジー状態です", "장치나 자원이 동작 중",
        "Das Gerät oder die Ressource ist belegt", "Périphérique ou ressource occupé",
        "Dispositivo o recurso ocupado", "Dispositivo ou recurso está ocupado", "Устройство или ресурс занято",
    ),
    "file-missing": (
        "没有那个文件或目录", "沒有此一檔案或目錄", "そのようなファイルやディレクトリはありません",
        "그런 파일이나 디렉터리가 없습니다", "Datei oder Verzeichnis nicht gefunden",
        "Aucun fichier ou dossier de ce type", "No existe el fichero o el directorio",
        "Arquivo ou diretório inexistente", "Нет такого файла или каталога", "系统找不到指定的",
        "指定されたファイルが見つかりません",
    ),
    "wrong-architecture": (
        "可执行文件格式错误", "可執行檔格式錯誤", "実行形式エラー", "Exec 형식 오류",
        "Fehler im Format der Programmdatei", "Erreur de format pour exec()", "Formato de ejecutable incorrecto",
        "Erro no formato exec", "Ошибка формата выполняемого файла",
    ),
    "command-missing": (
        "未找到命令", "コマンドが見つかりません", "команда не найдена", "Kommando nicht gefunden",
        "commande introuvable",
    ),
}  # fmt: skip
